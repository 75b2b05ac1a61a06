"""The table of measurements: its columns, and a row for a mask, a segmentation or a failure."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from monai_vessel.errors import VesselError
from monai_vessel.formats.dicom import dicom_spacing
from monai_vessel.morphometry import COLUMNS, Measurements, anatomy, measure
from monai_vessel.morphometry.columns import columns_of
from monai_vessel.morphometry.measures import SEGMENT_COLUMNS, with_millimetres
from monai_vessel.morphometry.quality import SIGNALS
from monai_vessel.reports.replacing import Output
from monai_vessel.reports.table import write_table
from monai_vessel.structures import VESSEL, Mask, Masks

FORMAT_VERSION = 1
Row = dict[str, Any]
_OF_RESULTS = (*SIGNALS, "model", "mask", "corrected", "twin")
_COLUMNS = ("file", *COLUMNS[:7], "status", "message", *COLUMNS[7:], *_OF_RESULTS)


def rounded(values: dict[str, Any]) -> Row:
    """With six significant digits, which is more than any measurement has."""
    return {name: float(f"{value:.6g}") if isinstance(value, float) else value for name, value in values.items()}


def segment_rows(measurements: Measurements) -> list[Row]:
    """A row for each stretch of vessel."""
    columns = measurements.segments
    lists = (column.tolist() for column in columns.values())
    return [rounded(dict(zip(columns, values, strict=True))) for values in zip(*lists, strict=True)]


def stated_spacing(path: Path) -> float | str | None:
    """The millimetres a pixel that a file states, or why they cannot be used."""
    try:
        return dicom_spacing(path)
    except VesselError as error:
        return str(error)


def measured(masks: Masks, fov: Mask | None, spacing: float | str | None) -> tuple[Row, Measurements]:
    """A photograph's columns of the table, and all the measurements of its vessels.

    Args:
        masks: the vessels, and any other structures.
        fov: the field of view, if it is known.
        spacing: millimetres a pixel, or why there are none. If they cannot be used, ``message`` says why.
    """
    found, objection = measure(masks[VESSEL], fov), spacing if isinstance(spacing, str) else ""
    if spacing and not isinstance(spacing, str):
        try:
            found = with_millimetres(found, spacing)
        except VesselError as error:
            objection = str(error)
    values = rounded(found.summary | anatomy.measure_anatomy(masks, fov))
    return values | {"message": objection and f"no millimetres: {objection}"}, found


def table_output(path: Path, command: str) -> Output:
    """A table of measurements or of segments, as a file that ``command`` may replace."""
    return Output(path, command, (b"mean_width_px", b"format_version"), is_table=True)


def write_measurements(path: Path, rows: list[Row]) -> None:
    """Write the table. It has the columns of a further structure if any row has them."""
    further = [name for name in columns_of(anatomy.QUANTITIES) if any(name in row for row in rows)]
    stamped = (row | {"format_version": FORMAT_VERSION} for row in rows)
    write_table(path, [*_COLUMNS, *further, "format_version"], stamped)


def write_segments(path: Path, by_file: Iterable[tuple[str, list[Row]]]) -> None:
    """Write the table of segments, from each file's name and its rows."""
    rows = (
        {"file": file, "segment": number, "format_version": FORMAT_VERSION} | row
        for file, segments in by_file
        for number, row in enumerate(segments, 1)
    )
    write_table(path, ["file", "segment", *SEGMENT_COLUMNS, "format_version"], rows)
