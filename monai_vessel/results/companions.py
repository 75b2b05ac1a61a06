"""The files beside a table of measurements: its data dictionary, a methods paragraph, and a row for each eye."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jinja2

from monai_vessel import __version__
from monai_vessel.formats.files import write_text
from monai_vessel.morphometry.columns import UNITS
from monai_vessel.morphometry.repeatability import repeatability_of
from monai_vessel.reports.replacing import Output, set_aside
from monai_vessel.reports.table import write_table
from monai_vessel.results.eyes import by_eye
from monai_vessel.results.rows import FORMAT_VERSION, QUANTITIES, Row, columns_for

_DICTIONARY = ("column", "unit", "definition", "source", "repeats", "icc", "within_eye_cv", "change_with_resolution")


def _dictionary(columns: list[str]) -> Iterator[Row]:
    known = {column: each for each in QUANTITIES for column in each.columns}
    for column in columns:
        if (each := known.get(column)) is None:
            yield {"column": column, "definition": "as the list gives it"}
            continue
        unit = "per " * each.name.endswith("_per") + UNITS[column.rpartition("_")[2]] if each.units else ""
        row: Row = {"column": column, "unit": unit, "definition": each.definition, "source": each.source}
        if figures := repeatability_of(column):
            row |= {"repeats": "yes" if figures.repeats else "no"} | dict(zip(_DICTIONARY[-3:], figures, strict=True))
        yield row


def _methods(rows: list[Row]) -> str:
    models = {name for row in rows for key in ("model", "anatomy_model") for name in row.get(key, "").split("+")}
    text = jinja2.Environment(loader=jinja2.PackageLoader("monai_vessel.reports", "."), keep_trailing_newline=True)
    return text.get_template("methods.txt").render(
        version=__version__,
        format_version=FORMAT_VERSION,
        models=sorted(models - {""}),
        counts=Counter(row["status"] for row in rows),
        corrected=sum(row.get("corrected", 0) for row in rows),
        columns=set().union(*rows),
    )


class Companions:
    """The files that are named after a table, and are written whenever it is.

    Args:
        table: the table of measurements.
        tell: is told when a file is set aside.
    """

    def __init__(self, table: Output, tell: Callable[[str], Any]) -> None:
        def named(ending: str) -> Path:
            return table.path.with_name(f"{table.path.stem}_{ending}")

        self.dictionary = Output(named("dictionary.csv"), table.command, (b"within_eye_cv",), is_table=True)
        self.methods = Output(named("methods.txt"), table.command, (b"monai_vessel",), is_table=True)
        self.eyes = Output(named("by_eye.csv"), table.command, (b"usable", b"format_version"), True, FORMAT_VERSION)
        self.tell = tell

    def _replace(self, output: Output, write: Callable[[Path], Any]) -> None:
        if output.path.exists() and not output.is_ours():
            self.tell(f"{output.path} was in the way. It is kept as {set_aside(output.path, output.path.parent)}")
        with output.replacing(self.tell) as temporary:
            write(temporary)

    def withdraw(self) -> None:
        """Remove the one that holds measurements."""
        if self.eyes.is_ours():
            self.eyes.keep_edits(self.tell)
            self.eyes.path.unlink(missing_ok=True)

    def write(self, rows: list[Row]) -> None:
        """Write them for the table's rows. There is a table of eyes if any row has a ``person``."""
        self._replace(self.dictionary, lambda path: write_table(path, _DICTIONARY, _dictionary(columns_for(rows))))
        self._replace(self.methods, lambda path: write_text(path, _methods(rows)))
        if any(row.get("person") for row in rows):
            self._replace(self.eyes, lambda path: write_table(path, *by_eye(rows)))
        else:
            self.withdraw()
