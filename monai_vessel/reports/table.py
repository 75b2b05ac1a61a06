"""CSV tables that are safe to open in a spreadsheet."""

import csv
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from monai_vessel.formats.files import atomic

_NUMBER = re.compile(r"[-+][0-9]*[.,]?[0-9]+")


def _cell(value: Any) -> Any:
    """Nothing for NaN, and an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(value, str):
        return "'" * (value.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(value)) + value
    return None if isinstance(value, float) and math.isnan(value) else value


def _quoted(name: str) -> str:
    return '"' + _cell(name).replace('"', '""') + '"'


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """Write UTF-8 atomically. A row may lack columns."""
    with (
        atomic(path) as temporary,
        temporary.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        # Quoted, text stays in one cell even where the spreadsheet splits at semicolons or tabs.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        file.write(",".join(name if name.isidentifier() else _quoted(name) for name in columns) + "\r\n")
        writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
