"""The table and the report of a whole results folder."""

import os
from collections.abc import Iterable
from pathlib import Path

from monai_vessel.formats.decode import SUFFIX
from monai_vessel.formats.stamps import ENDINGS
from monai_vessel.morphometry.quality import verdict
from monai_vessel.reports import cohort
from monai_vessel.reports.replacing import Output
from monai_vessel.results.companions import Companions
from monai_vessel.results.folder import ResultsFolder
from monai_vessel.results.record import Record
from monai_vessel.results.rows import Row, listed_columns, rounded, table_output, with_message, write_measurements
from monai_vessel.results.study_list import Listed, listed_eye


def _with_stated_eye(record: Record) -> Row:
    """The measurements, in which the eye that the list or else the file states wins over the one that they show."""
    values, listed = record.values, listed_eye(record.listed)
    if not (stated := listed or record.stated_eye):
        return values
    others = {"the photograph shows": values.get("eye"), "the file states": record.stated_eye}
    first = f"the {'list' if listed else 'file'} states a {stated} eye"
    doubts = (f"{first}, but {source} a {eye} one" for source, eye in others.items() if eye and eye != stated)
    return with_message(values | {"eye": stated}, next(doubts, ""))


def _of_list(cells: dict[str, str]) -> Row:
    return listed_columns(cells) | ({"eye": eye} if (eye := listed_eye(cells)) else {})


def row_of(record: Record, is_measured: bool = True) -> Row:
    """A photograph's row of the table, or just its name, status and message."""
    row: Row = {"file": record.name} | _of_list(record.listed)
    if "mask" in record.files:
        row |= {
            "mask": record.base + ENDINGS["mask"],
            "corrected": int(bool(record.corrections)),
            "model": record.model,
        }
    if record.failure:
        return row | record.failure
    is_retina = record.is_retina is not False or "mask" in record.corrections  # a correction overrules the check
    return row | verdict(_with_stated_eye(record) | rounded(record.signals) if is_measured else None, is_retina)


def failed_row(path: Path, cause: str, listed: Listed | None = None) -> Row | None:
    """The row of an input that could not be opened. A missing path that may be a mistyped folder has none."""
    failure = {"status": "failed", "message": cause}
    if listed:
        return {"file": listed.source.place.as_posix()} | _of_list(listed.cells) | failure
    is_there = os.path.lexists(path) or SUFFIX.search(path.name)
    return {"file": path.name + "/" * os.path.isdir(path)} | failure if is_there else None


def _name_twins(records: list[Record], rows: list[Row]) -> None:
    """Rows of byte-identical photographs name each other, and all but the first are flagged."""
    by_content: dict[str, list[Row]] = {}
    for record, row in zip(records, rows, strict=True):
        if record.content and row["status"] in ("ok", "flagged"):
            by_content.setdefault(record.content, []).append(row)
    for first, *others in by_content.values():
        for row in others:
            first.setdefault("twin", row["file"])
            row |= with_message(row, f"the same file as {first['file']}") | {"twin": first["file"], "status": "flagged"}


class Summary:
    """A folder's ``measurements.csv`` and ``report.html``. Once it has one, every run keeps it current.

    Args:
        folder: the results.
        table: whether to write the table even if there is none yet.
        report: likewise for the report, which needs the table.
        overwrite: whether to replace other files of those names.

    Raises:
        VesselError: if such a file is in the way.
    """

    def __init__(
        self, folder: ResultsFolder, table: bool = False, report: bool = False, overwrite: bool = False
    ) -> None:
        self.folder = folder
        self.table = table_output(folder.path / "measurements.csv", "segment")
        self.report = Output(folder.path / "report.html", "segment", (cohort.MARK,))
        self.companions = Companions(self.table, folder.tell)
        self._asked = [self.table] * (table or report) + [self.report] * report
        for output in self._asked:
            output.check(overwrite)

    def _withdrawn(self, output: Output) -> Path:
        return self.folder.state / f"{output.path.stem}_withdrawn"

    def _has(self, output: Output) -> bool:
        is_withdrawn = self._withdrawn(output).exists() and not output.path.exists()
        return output in self._asked or is_withdrawn or output.is_ours()

    @property
    def has_report(self) -> bool:
        return self._has(self.report)

    @property
    def has_table(self) -> bool:
        """Whether the masks have to be measured, for the table or for the report."""
        return self._has(self.table) or self.has_report

    def has_row_by(self, models: Iterable[str]) -> bool:
        """Whether the table has a row whose other structures come from all of these models."""
        records, wanted = self.folder.each_record() if self.has_table else (), set(models)
        return any(wanted <= set(record.values.get("anatomy_model", "").split("+")) for record in records)

    def withdraw(self) -> None:
        """Remove both until a run finishes, because a mask that they describe is about to go."""
        with self.folder.lock("summary"):
            for output in (output for output in (self.table, self.report) if output.is_ours()):
                self._withdrawn(output).touch()
                output.keep_edits(self.folder.tell)
                output.path.unlink(missing_ok=True)
            self.companions.withdraw()
            cohort.remove_pages(self.report.path)

    def write(self, unopened: Iterable[Row | None] = ()) -> None:
        """Write what the folder has, with a row for each record, and those of the inputs that could not be opened."""
        with self.folder.lock("summary"):
            if not self.has_table:
                return
            records = [record for record in self.folder.records() if record.failure or record.is_measured]
            rows = [row_of(record) for record in records]
            _name_twins(records, rows)
            names = {row["file"] for row in rows}
            failed = [row for row in unopened if row and row["file"] not in names]
            if self._has(self.table) or not self.table.path.exists():
                with self.table.replacing(self.folder.tell) as temporary:
                    write_measurements(temporary, rows + failed)
                self.companions.write(rows + failed)
            if self.has_report:
                entries = [self._entry(record, row) for record, row in zip(records, rows, strict=True)]
                cohort.write_report(self.report.path, entries + [cohort.Entry(row) for row in failed])
            for output in (self.table, self.report):
                self._withdrawn(output).unlink(missing_ok=True)

    def _entry(self, record: Record, row: Row) -> cohort.Entry:
        if record.failure or "thumbnail" not in record.made_from:
            return cohort.Entry(row)
        shown = self.folder.file(record.base, "overlay" if "overlay" in record.files else "mask")
        return cohort.Entry(row, shown, self.folder.thumbnail(record.base))
