"""The optic disc's outline, and what the disc and the fovea tell of an eye."""

import math
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.imaging.fov import fill_outline, outline_of
from monai_vessel.imaging.frame import Frame
from monai_vessel.imaging.points import centre_of, most_probable_region
from monai_vessel.structures import VESSEL, Mask, Masks

Eye = Literal["left", "right"]
ZONE_RADII = (1.0, 1.5, 2.5)
"""In disc diameters from the disc's centre. Zone B runs from the first to the second, and zone C to the third."""
_SMALLEST = 1 / 20  # of the FOV's diameter, for a circle of the same area; a whole disc at 60 degrees has 1/9
_SURE = 0.7
_TALLER = 1.08  # a disc's usual height over its width
_ROUND = 0.75  # the least width of a whole disc over its height
_AT_EDGE = 0.02  # of the disc's size; an outline this near the edge of the FOV may be the edge's own


def one_convex_region(probability: NDArray[np.float32], frame: Frame, threshold: float) -> Mask:
    """The hull of the most probable region, on the photograph's grid. It is empty if that region is tiny or doubtful.

    Args:
        probability: on the working grid.
        frame: the way back.
        threshold: where the outline runs.
    """
    region = most_probable_region(probability, threshold)
    if diameter_of_area(region) < _SMALLEST * max(probability.shape) or probability[region].max() < _SURE:
        return np.zeros(frame.shape, np.bool_)
    near = cv2.dilate(region.view(np.uint8), np.ones((3, 3)))
    mask = frame.restore(cv2.convertScaleAbs(probability * near, alpha=255)) >= 255 * threshold
    return fill_outline(outline_of(mask), frame.shape) if mask.any() else mask


def diameter_of_area(mask: Mask) -> float:
    """The diameter of the circle with a mask's area."""
    return 2 * math.sqrt(np.count_nonzero(mask) / math.pi)


class Disc(NamedTuple):
    """The optic disc: its centre as x + iy, and the diameter of the circle with its area."""

    centre: complex
    diameter: float

    def distances(self, places: Any) -> NDArray[np.float64]:
        """How many diameters each x + iy lies from the centre."""
        return np.asarray(np.abs(places - self.centre) / self.diameter)


def disc_of(mask: Mask, fov: Mask | None = None) -> Disc | None:
    """The disc of a mask. Where the edge of the FOV or of the picture cuts it, the usual oval completes it.

    None if the mask is empty, or less than half of the outline is in the picture.
    """
    levels = np.ascontiguousarray(mask).view(np.uint8)
    left, top, columns, rows = cv2.boundingRect(levels)
    if not rows:
        return None
    margin = math.ceil(_AT_EDGE * max(rows, columns)) + 1
    left, top = max(left - margin, 0), max(top - margin, 0)
    window = np.s_[top : top + rows + 2 * margin, left : left + columns + 2 * margin]
    inside = np.ones_like(levels[window]) if fov is None else fov[window].astype(np.uint8)
    contours = cv2.findContours(levels[window], cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    x, y = max(contours, key=cv2.contourArea)[:, 0].T
    is_seen = cv2.erode(inside, np.ones((2 * margin - 1,) * 2), borderValue=0)[y, x] > 0
    corner = complex(left, top)
    if is_seen.mean() > 0.9:
        return Disc(complex(*centre_of(mask[window]) or ()) + corner, diameter_of_area(mask[window]))
    x, y = x[is_seen].astype(float), y[is_seen] / _TALLER
    if len(x) < 5:
        return None
    a, b, c = np.linalg.lstsq(np.column_stack([2 * x, 2 * y, np.ones_like(x)]), x**2 + y**2, rcond=None)[0]
    directions = np.sort(np.arctan2(y - b, x - a))
    if np.diff(directions, append=directions[0] + 2 * np.pi).max() > np.pi:
        return None
    diameter = 2 * math.sqrt(_TALLER * (c + a * a + b * b)) + 1  # a contour runs half a pixel inside its mask
    return Disc(complex(a, b * _TALLER) + corner, diameter)


def _lean(disc: Mask, vessels: Mask) -> complex:
    """From the centre of a disc to that of the vessels on it. It is 0 if the disc is not round, as if cut."""
    left, top, columns, rows = cv2.boundingRect(np.ascontiguousarray(disc).view(np.uint8))
    window = np.s_[top : top + rows, left : left + columns]
    on_disc = disc[window] & vessels[window]
    if min(rows, columns) < _ROUND * max(rows, columns) or not on_disc.any():
        return 0j
    return complex(*centre_of(on_disc) or ()) - complex(*centre_of(disc[window]) or ())


def eye_of(masks: Masks) -> Eye | None:
    """Which eye an upright photograph shows. The fovea is temporal to the disc, so a right eye's disc is to its right.

    Without a fovea the vessels tell, which leave the disc on its nasal side. None without a disc, or if the direction
    is up or down, as in a photograph that lies on its side.
    """
    disc, fovea = (centre_of(masks[name]) if name in masks else None for name in ("disc", "fovea"))
    if disc is None:
        return None
    if fovea:
        nasal, steepest = complex(*disc) - complex(*fovea), 1
    else:  # the vessels' direction is the less exact
        nasal, steepest = _lean(masks["disc"], masks[VESSEL]) if VESSEL in masks else 0j, 2
    if abs(nasal.imag) >= steepest * abs(nasal.real):
        return None
    return "right" if nasal.real > 0 else "left"
