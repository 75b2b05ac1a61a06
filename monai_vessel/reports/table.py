"""CSV tables that are safe to open in a spreadsheet."""

import csv
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from monai_vessel.formats.files import atomic


def _cell(value: Any) -> Any:
    """Nothing for NaN, and an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(value, str):
        return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + value
    return None if isinstance(value, float) and math.isnan(value) else value


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """Write UTF-8 atomically. A row may lack columns."""
    with (
        atomic(path) as temporary,
        temporary.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        # Quoted, text stays in one cell even where the spreadsheet splits at semicolons or tabs.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        csv.writer(file).writerow(columns)
        writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
