"""Every measurement of a photograph's masks, in every unit."""

import math
from collections.abc import Container, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from monai_vessel.errors import VesselError, listing
from monai_vessel.morphometry import anatomy, equivalents, vessels, zones
from monai_vessel.morphometry.centre_lines import Floats
from monai_vessel.morphometry.columns import LENGTH, Quantity, Values, converted
from monai_vessel.morphometry.fundus import Fundus, NoValueError
from monai_vessel.structures import VESSEL, checked_names, with_vessels

_WIDTHS_MM = (0.005, 0.3)  # the mean over a retina is about 0.1 mm in people, and 0.02 in mice
_WIDEST_FOV_MM = 70
_FURTHER = [*anatomy.MEASUREMENTS, *equivalents.MEASUREMENTS, *vessels.OF_CLASSES, *zones.MEASUREMENTS]
_WHY_EMPTY = Quantity("why_empty", "why values that need arteries, veins, the disc or the fovea are empty")
QUANTITIES = [*vessels.QUANTITIES, _WHY_EMPTY, *(each for further in _FURTHER for each in further.quantities)]
COLUMNS = tuple(name for index in range(3) for each in vessels.QUANTITIES for name in each.columns[index:][:1])
"""The columns that a mask of vessels alone has."""
FURTHER_COLUMNS = tuple(name for each in QUANTITIES for name in each.columns if name not in COLUMNS)
"""The columns that need other structures."""
_OWN_COLUMN = {each.needs[0]: each.quantities[0].columns[0] for each in _FURTHER if len(each.needs) == 1}


class Measurements(NamedTuple):
    """Values by column name. What is undefined, or needs a FOV or a spacing that was not given, is NaN.

    Args:
        summary: the values of the whole photograph.
        segments: a value for each stretch of vessel between junctions and ends.
    """

    summary: dict[str, Any]
    segments: dict[str, Floats]


def check_spacing(mm_per_px: float | None) -> None:
    """Refuse a spacing that no picture can have."""
    if mm_per_px is not None and not 0 < mm_per_px < math.inf:
        raise VesselError(f"The millimetres per pixel must be above 0, not {mm_per_px}.")


def _check_scale(values: Values, mm_per_px: float) -> None:
    width, diameter = values["mean_width_px"] * mm_per_px, values["fov_diameter_px"] * mm_per_px
    if width < _WIDTHS_MM[0] or width > _WIDTHS_MM[1]:
        raise VesselError(f"at {mm_per_px:g} mm a pixel its vessels would be {width:.2g} mm wide, and not about 0.1")
    if diameter > _WIDEST_FOV_MM:
        raise VesselError(f"at {mm_per_px:g} mm a pixel it would be {diameter:.0f} mm across, more than any retina")


def with_millimetres(summary: Values, mm_per_px: float) -> Values:
    """The same values with their ``_mm`` columns.

    Raises:
        VesselError: if no retina has such a scale, as with the spacing of 1 that some programs write for "unknown".
    """
    _check_scale(summary, mm_per_px)
    return summary | converted(summary, QUANTITIES, "mm", mm_per_px) | {"mm_per_px": mm_per_px}


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def summary_of(fundus: Fundus) -> Values:
    """The values of every measurement whose structures have masks, without millimetres."""
    possible = [each for each in _FURTHER if fundus.masks.keys() >= set(each.needs)]
    values, reasons, doubts = vessels.OF_VESSELS.compute(fundus), [], []
    for measurement in possible:
        try:
            values |= measurement.compute(fundus)
            doubts.append(values.pop("message", ""))
        except NoValueError as error:
            reasons.append(str(error))
    quantities = [*vessels.QUANTITIES, *(each for measurement in possible for each in measurement.quantities)]
    values |= converted(values, quantities, "fov", 1 / fundus.fov_diameter)
    if fundus.found_disc:
        values |= converted(values, quantities, "dd", 1 / fundus.found_disc.diameter)
    columns = [name for each in quantities for name in each.columns if "disc" in fundus.masks or name[-3:] != "_dd"]
    summary = {name: _plain(values.get(name, math.nan)) for name in (*COLUMNS, *columns)}
    notes = {_WHY_EMPTY.name: ", ".join(dict.fromkeys(reasons)), "message": ", ".join(filter(None, doubts))}
    return summary | notes if possible else summary


def with_reasons(row: Values, columns: Container[str]) -> Values:
    """A row whose ``why_empty`` also names each structure that the table has columns of, and the row no mask of."""
    lacking = [f"no mask of the {name}" for name, own in _OWN_COLUMN.items() if own in columns and own not in row]
    if not lacking or COLUMNS[0] not in row:
        return row
    return row | {_WHY_EMPTY.name: ", ".join(filter(None, [row.get(_WHY_EMPTY.name), *lacking]))}


def segments_of(fundus: Fundus, mm_per_px: float = math.nan) -> dict[str, Floats]:
    """The columns of the table of segments."""
    segments = vessels.segments_of(fundus)
    for unit, per_pixel in zip(LENGTH[1:3], (1 / fundus.fov_diameter, mm_per_px), strict=True):
        segments |= converted(segments, vessels.QUANTITIES, unit, per_pixel)
    return segments


def measure(
    mask: NDArray[Any] | Mapping[str, NDArray[Any]], fov: NDArray[Any] | None = None, mm_per_px: float | None = None
) -> Measurements:
    """Measure (rows, columns) masks, in which every value above 0 is marked.

    Args:
        mask: the vessels; or masks by structure, such as a ``Segmenter``'s. With ``artery``,
            ``vein`` and ``disc`` they give CRAE, CRVE, AVR and the zones' values.
        fov: the field of view. Without it, density is over the whole image and the ``_fov`` columns are NaN.
            They are NaN too if it is not round, as in a crop, which does not show the camera's diameter.
        mm_per_px: the size of a pixel on the retina. Without it, the ``_mm`` columns are NaN.

    Raises:
        VesselError: if the mask is too complex to be of vessels, or no retina has that scale.

    >>> bar = np.pad(np.ones((5, 200)), 20)
    >>> [round(measure(bar).summary[name]) for name in ("length_px", "mean_width_px", "end_points")]
    [200, 5, 2]
    """
    check_spacing(mm_per_px)
    given = mask if isinstance(mask, Mapping) else {VESSEL: mask}
    masks = {name: np.asarray(given[name]) > 0 for name in checked_names(given)}
    inside = None if fov is None else np.asarray(fov) > 0
    shapes = [each.shape for each in (*masks.values(), inside) if each is not None]
    if len(set(shapes)) != 1 or len(shapes[0]) != 2:
        raise VesselError(f"Expected 2D masks, and a FOV of their shape: got {listing(shapes)}.")
    if VESSEL not in (masks := with_vessels(masks)):
        raise VesselError("Expected a mask of the vessels, or of both the arteries and the veins.")
    fundus = Fundus(masks, inside)
    summary = summary_of(fundus) if mm_per_px is None else with_millimetres(summary_of(fundus), mm_per_px)
    return Measurements(summary, segments_of(fundus, summary["mm_per_px"]))
