"""The table with a row for each eye of each person."""

import math
import statistics

from monai_vessel.morphometry import measures
from monai_vessel.results.rows import FORMAT_VERSION, Row, rounded, users_columns

_OF_ONE_PHOTOGRAPH = {"disc_x", "disc_y", "fovea_x", "fovea_y", "mm_per_px", "crae_widths", "crve_widths"}
_POOLED = [
    "quality",
    *(name for each in measures.QUANTITIES if each.name not in _OF_ONE_PHOTOGRAPH for name in each.columns),
]
_SAME_SIZE = 1.02  # the ratio of two FOVs' diameters up to which their pixels are one unit


def _medians(rows: list[Row]) -> Row:
    sizes = [row["fov_diameter_px"] for row in rows]
    has_one_size = len(rows) == 1 or all(size <= _SAME_SIZE * min(sizes) for size in sizes)
    medians = {}
    for name in _POOLED:
        values = [value for row in rows if isinstance(value := row.get(name), int | float) and not math.isnan(value)]
        if values and (has_one_size or not name.endswith("_px")):
            medians[name] = statistics.median(values)
    doubt = "" if has_one_size else "no values in pixels: its photographs may differ in scale"
    return rounded(medians) | {"message": doubt}


def _row(person: str, eye: str, rows: list[Row]) -> Row:
    usable = [row for row in rows if row["status"] == "ok" and eye]
    shared = {name: rows[0].get(name) for name in users_columns(rows) if len({row.get(name) for row in rows}) == 1}
    why_none = "no photograph is usable" if eye else "their side is unknown: give the list a column `eye`"
    values = _medians(usable) if usable else {"message": why_none}
    counts = {"photographs": len(rows), "usable": len(usable), "format_version": FORMAT_VERSION}
    return {"person": person, "eye": eye} | counts | values | shared


def by_eye(rows: list[Row]) -> tuple[list[str], list[Row]]:
    """The columns and the rows. A value is the median over the eye's photographs whose status is ``ok``."""
    groups: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        if row.get("person"):
            eye = row.get("eye")
            groups.setdefault((row["person"], eye if isinstance(eye, str) else ""), []).append(row)
    numbers = {name for row in rows for name, value in row.items() if isinstance(value, int | float)}
    columns = ["person", "eye", "photographs", "usable", "message", *(name for name in _POOLED if name in numbers)]
    eyes = [_row(*key, groups[key]) for key in sorted(groups)]
    return [*columns, *users_columns(eyes), "format_version"], eyes
