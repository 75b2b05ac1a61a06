"""What ``segment`` writes for a whole cohort: the table, and the report."""

from pathlib import Path

from monai_vessel.cohort.rows import check_replaceable, write_measurements
from monai_vessel.cohort.segmenting import Outcome
from monai_vessel.morphometry.measures import check_spacing
from monai_vessel.reports import cohort


class Results:
    """Checks, before any work is done, that the files can be written without loss."""

    def __init__(self, folder: Path, report: bool, mm_per_px: float | None, overwrite: bool) -> None:
        self.table, self.report = folder / "measurements.csv", folder / "report.html"
        self.wants_report = report
        check_spacing(mm_per_px)
        check_replaceable(self.table, overwrite)
        if report and not overwrite:
            cohort.check_replaceable(self.report)

    def write(self, outcomes: list[Outcome]) -> None:
        write_measurements(self.table, (outcome.row for outcome in outcomes))
        if self.wants_report:
            entries = [(row, None if status == "failed" else job.path("overlay")) for job, status, row in outcomes]
            cohort.write_report(self.report, entries)
