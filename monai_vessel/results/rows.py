"""The table of measurements: its columns, and a row for a mask, a segmentation or a failure."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monai_vessel.errors import VesselError
from monai_vessel.formats.dicom import dicom_spacing
from monai_vessel.morphometry import COLUMNS, Measurements, measure
from monai_vessel.morphometry.measures import SEGMENT_COLUMNS, with_millimetres
from monai_vessel.morphometry.quality import SIGNALS
from monai_vessel.reports.replacing import Output
from monai_vessel.reports.table import write_table

FORMAT_VERSION = 1
Row = dict[str, Any]
_OF_RESULTS = (*SIGNALS, "model", "mask", "corrected", "twin")
_COLUMNS = ("file", *COLUMNS[:7], "status", "message", *COLUMNS[7:], *_OF_RESULTS, "format_version")


def rounded(values: dict[str, Any]) -> Row:
    """With six significant digits, which is more than any measurement has."""
    return {name: float(f"{value:.6g}") if isinstance(value, float) else value for name, value in values.items()}


def segment_rows(measurements: Measurements) -> list[Row]:
    columns = measurements.segments
    lists = (column.tolist() for column in columns.values())
    return [rounded(dict(zip(columns, values, strict=True))) for values in zip(*lists, strict=True)]


def stated_spacing(path: Path) -> float | str | None:
    """The millimetres a pixel that a file states, or why they cannot be used."""
    try:
        return dicom_spacing(path)
    except VesselError as error:
        return str(error)


def measured(
    mask: NDArray[np.bool_], fov: NDArray[np.bool_] | None, spacing: float | str | None
) -> tuple[Row, Measurements]:
    """A mask's columns of the table, and all its measurements.

    Args:
        mask: the vessels.
        fov: the field of view, if it is known.
        spacing: millimetres a pixel, or why there are none. If they cannot be used, ``message`` says why.
    """
    found, objection = measure(mask, fov), spacing if isinstance(spacing, str) else ""
    if spacing and not isinstance(spacing, str):
        try:
            found = with_millimetres(found, spacing)
        except VesselError as error:
            objection = str(error)
    return rounded(found.summary) | {"message": objection and f"no millimetres: {objection}"}, found


def table_output(path: Path, command: str) -> Output:
    """A table of measurements or of segments, as a file that ``command`` may replace."""
    return Output(path, command, (b"mean_width_px", b"format_version"), is_table=True)


def write_measurements(path: Path, rows: Iterable[Row]) -> None:
    write_table(path, _COLUMNS, (row | {"format_version": FORMAT_VERSION} for row in rows))


def write_segments(path: Path, by_file: Iterable[tuple[str, list[Row]]]) -> None:
    rows = (
        {"file": file, "segment": number, "format_version": FORMAT_VERSION} | row
        for file, segments in by_file
        for number, row in enumerate(segments, 1)
    )
    write_table(path, ["file", "segment", *SEGMENT_COLUMNS, "format_version"], rows)
