"""The table of measurements: its columns, and a row for a mask, a segmentation or a failure."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from monai_vessel.errors import VesselError
from monai_vessel.morphometry import COLUMNS, Measurements
from monai_vessel.morphometry.measures import SEGMENT_COLUMNS
from monai_vessel.morphometry.quality import SIGNALS
from monai_vessel.reports.table import write_table

FORMAT_VERSION = 1
Row = dict[str, Any]
_COLUMNS = ("file", *COLUMNS[:7], "status", "message", *COLUMNS[7:], *SIGNALS, "model", "format_version")


def rounded(values: dict[str, Any]) -> Row:
    """With six significant digits, which is more than any measurement has."""
    return {name: float(f"{value:.6g}") if isinstance(value, float) else value for name, value in values.items()}


def segment_rows(measurements: Measurements) -> list[Row]:
    columns = measurements.segments
    lists = (column.tolist() for column in columns.values())
    return [rounded(dict(zip(columns, values, strict=True))) for values in zip(*lists, strict=True)]


def check_replaceable(path: Path, overwrite: bool) -> None:
    """Refuse to replace a file that is not one of these tables, or is one to which the user has added columns."""
    if overwrite or not path.exists():
        return
    with path.open("rb") as file:
        heading = file.readline(4096).strip().decode(errors="replace").split(",")
    if heading[-1] != "format_version" or not {*heading} <= {*_COLUMNS, "segment", *SEGMENT_COLUMNS}:
        raise VesselError(f"{path} exists, and is not as this program wrote it. --overwrite replaces it.")


def write_measurements(path: Path, rows: Iterable[Row]) -> None:
    write_table(path, _COLUMNS, (row | {"format_version": FORMAT_VERSION} for row in rows))


def write_segments(path: Path, by_file: Iterable[tuple[str, list[Row]]]) -> None:
    rows = (
        {"file": file, "segment": number, "format_version": FORMAT_VERSION} | row
        for file, segments in by_file
        for number, row in enumerate(segments, 1)
    )
    write_table(path, ["file", "segment", *SEGMENT_COLUMNS, "format_version"], rows)
