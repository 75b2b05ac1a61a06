"""The measurements of every structure but the vessels: one for each row of the table, by its shape."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np

from monai_vessel.imaging.landmarks import diameter_of_area, eye_of
from monai_vessel.imaging.points import centre_of
from monai_vessel.morphometry.columns import Measurement, Quantity
from monai_vessel.structures import STRUCTURES, VESSEL, Mask, Masks, Structure


def _density(name: str, masks: Masks, fov: Mask | None) -> dict[str, Any]:
    return {f"{name}_density": float((masks[name] if fov is None else masks[name][fov]).mean())}


def _position(name: str, masks: Masks, fov: Mask | None) -> dict[str, Any]:
    x, y = centre_of(masks[name]) or (math.nan, math.nan)
    return {f"{name}_x_px": x, f"{name}_y_px": y}


def _position_and_size(name: str, masks: Masks, fov: Mask | None) -> dict[str, Any]:
    mask = masks[name]
    inside = np.ones_like(mask) if fov is None else np.ascontiguousarray(fov)
    away_from_edge = cv2.erode(inside.view(np.uint8), np.ones((3, 3)), borderValue=0).view(np.bool_)
    values = _position(name, masks, fov) | {f"{name}_diameter_px": diameter_of_area(mask)}
    return values if mask.any() and away_from_edge[mask].all() else dict.fromkeys(values, math.nan)


def _measurement(structure: Structure) -> Measurement:
    name, title = structure.name, structure.title
    compute: Callable[..., dict[str, Any]]
    empty = "Empty if it is absent" + ", or cut by the edge of the FOV" * (structure.shape == "area")
    position = [
        Quantity(f"{name}_x", f"its centre's distance from the left. {empty}", ("px",)),
        Quantity(f"{name}_y", "the same from the top", ("px",)),
    ]
    if structure.shape == "lines":
        density = Quantity(f"{name}_density", "its pixels / pixels of the FOV", plot=f"{title}, share of the FOV")
        quantities, compute = [density], _density
    elif structure.shape == "area":
        size = Quantity(f"{name}_diameter", "of the circle with its area", ("px",), plot=f"{title}, diameter in pixels")
        quantities, compute = [*position, size], _position_and_size
    else:
        quantities, compute = position, _position
    return Measurement((name,), quantities, partial(compute, name))


MEASUREMENTS = [_measurement(structure) for structure in STRUCTURES.values() if structure.name != VESSEL]
_EYE = Quantity(
    "eye", "`left` or `right`: as a DICOM file states it, or else from the disc and the fovea. Empty if unknown"
)
MEASUREMENTS.append(Measurement(("disc", "fovea"), [_EYE], lambda masks, fov: {"eye": eye_of(masks) or ""}))
QUANTITIES = [quantity for measurement in MEASUREMENTS for quantity in measurement.quantities]


def measure_anatomy(masks: Masks, fov: Mask | None) -> dict[str, Any]:
    """The values of every measurement whose structures are among ``masks``."""
    possible = (measurement for measurement in MEASUREMENTS if masks.keys() >= set(measurement.needs))
    return {name: value for measurement in possible for name, value in measurement.compute(masks, fov).items()}
