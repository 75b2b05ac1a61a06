"""The table of measurements: its columns, and a row for a mask, a segmentation or a failure."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from monai_vessel.errors import VesselError
from monai_vessel.formats.dicom import dicom_spacing
from monai_vessel.morphometry import measures, quality
from monai_vessel.morphometry.columns import Quantity
from monai_vessel.morphometry.fundus import Fundus
from monai_vessel.morphometry.measures import COLUMNS, FURTHER_COLUMNS
from monai_vessel.morphometry.vessels import SEGMENT_COLUMNS
from monai_vessel.reports.replacing import Output
from monai_vessel.reports.table import write_table

FORMAT_VERSION = 2
Row = dict[str, Any]
OF_ROWS = [
    Quantity("file", "the photograph's name or, from `measure`, the mask's"),
    Quantity("status", "`ok`, `flagged`, `no retina` or `failed`. A flagged row keeps its values"),
    Quantity("message", "the cause of that status"),
    Quantity("model", "what made the mask of the vessels"),
    Quantity("anatomy_model", "what made the other masks"),
    Quantity("mask", "the name of the mask of the vessels"),
    Quantity("corrected", "1 if a person has changed a mask or the field of view"),
    Quantity("twin", "another photograph with the very same bytes"),
    Quantity("id", "as the list gives it"),
    Quantity("person", "as the list gives it"),
    Quantity("format_version", "of this table. Do not pool rows of different versions"),
]
QUANTITIES = [*OF_ROWS, *measures.QUANTITIES, *quality.QUANTITIES]
_ALWAYS = (
    *("file", *COLUMNS[:7], "status", "message", *COLUMNS[7:], *quality.SIGNALS[:3], "model", "mask", "corrected"),
    *("twin", "quality", *quality.SIGNALS[3:], "id"),
)
_OPTIONAL = ("person", "anatomy_model", *FURTHER_COLUMNS)
_OURS = frozenset((*_ALWAYS, *_OPTIONAL, "format_version", "photographs", "usable"))


def rounded(values: dict[str, Any]) -> Row:
    """With six significant digits, which is more than any measurement has."""
    return {name: float(f"{value:.6g}") if isinstance(value, float) else value for name, value in values.items()}


def listed_columns(cells: Mapping[str, str]) -> Row:
    """A photograph's cells of a study's list. One whose name is a column of ours gets ``list_`` before it."""
    row = {}
    for name, text in cells.items():
        while name not in ("id", "person") and (name in _OURS or name in row):
            name = f"list_{name}"
        row[name] = text
    return row


def segment_rows(fundus: Fundus, mm_per_px: float) -> list[Row]:
    """A row for each stretch of vessel."""
    columns = measures.segments_of(fundus, mm_per_px)
    lists = (column.tolist() for column in columns.values())
    return [rounded(dict(zip(columns, values, strict=True))) for values in zip(*lists, strict=True)]


def stated_spacing(path: Path) -> float | str | None:
    """The millimetres a pixel that a file states, or why they cannot be used."""
    try:
        return dicom_spacing(path)
    except VesselError as error:
        return str(error)


def with_message(row: Row, *messages: str) -> Row:
    """A row with more in its ``message``."""
    return row | {"message": ", ".join(filter(None, [row.get("message"), *messages]))}


def measured(fundus: Fundus, spacing: float | str | None) -> Row:
    """A photograph's measurements.

    Args:
        fundus: its masks.
        spacing: millimetres a pixel, or why there are none. If they cannot be used, ``message`` says why.
    """
    values, objection = measures.summary_of(fundus), spacing if isinstance(spacing, str) else ""
    if spacing and not isinstance(spacing, str):
        try:
            values = measures.with_millimetres(values, spacing)
        except VesselError as error:
            objection = str(error)
    return with_message(rounded(values), objection and f"no millimetres: {objection}")


def table_output(path: Path, command: str) -> Output:
    """A table of measurements or of segments, as a file that ``command`` may replace."""
    return Output(path, command, (b"mean_width_px", b"format_version"), is_table=True, version=FORMAT_VERSION)


def users_columns(rows: Iterable[Row]) -> list[str]:
    """The columns that came from a study's list, but for ``id`` and ``person``."""
    return [name for name in dict.fromkeys(name for row in rows for name in row) if name not in _OURS]


def columns_for(rows: list[Row]) -> list[str]:
    """The table's columns. Those of other structures, and of a list, are there if any row has them."""
    present = set().union(*rows)
    return [*_ALWAYS, *(name for name in _OPTIONAL if name in present), *users_columns(rows), "format_version"]


def write_measurements(path: Path, rows: list[Row]) -> None:
    """Write the table."""
    columns = columns_for(rows)
    write_table(
        path, columns, (measures.with_reasons(row, columns) | {"format_version": FORMAT_VERSION} for row in rows)
    )


def write_segments(path: Path, by_file: Iterable[tuple[str, list[Row]]]) -> None:
    """Write the table of segments, from each file's name and its rows."""
    rows = (
        {"file": file, "segment": number, "format_version": FORMAT_VERSION} | row
        for file, segments in by_file
        for number, row in enumerate(segments, 1)
    )
    write_table(path, ["file", "segment", *SEGMENT_COLUMNS, "format_version"], rows)
