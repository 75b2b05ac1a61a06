"""A point, such as the fovea, is kept as a dot, so that any editor can move it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.errors import VesselError
from monai_vessel.structures import Mask

Point = tuple[float, float]
"""x and y in pixels. The centre of the top left pixel is (0, 0)."""

_DOT_RADIUS = 1 / 50  # of the FOV's diameter


def draw_dot(point: Point | None, shape: tuple[int, ...], fov_diameter: float) -> Mask:
    """The mask of a point, which is empty for None. Near the picture's edge the dot is smaller, so that it is whole."""
    mask = np.zeros(shape[:2], np.bool_)
    if point is not None:
        x, y = point
        room = min(x + 1, y + 1, shape[1] - x, shape[0] - y)
        radius = max(min(fov_diameter * _DOT_RADIUS, room), 0.75)
        rows, columns = (
            np.arange(max(int(centre - radius), 0), min(int(centre + radius) + 1, length))
            for centre, length in ((y, shape[0]), (x, shape[1]))
        )
        mask[np.ix_(rows, columns)] = np.hypot(columns - x, rows[:, None] - y) < radius
    return mask


def centre_of(mask: Mask) -> Point | None:
    """The centroid of a mask, or None if it is empty."""
    left, top, columns, rows = cv2.boundingRect(levels := np.ascontiguousarray(mask).view(np.uint8))
    if not rows:
        return None
    moments = cv2.moments(levels[top : top + rows, left : left + columns], binaryImage=True)
    return left + moments["m10"] / moments["m00"], top + moments["m01"] / moments["m00"]


def point_of(dot: Mask) -> Point | None:
    """The centre of a mask's one dot, or None if it has none."""
    levels = np.ascontiguousarray(dot).view(np.uint8)
    if (count := len(cv2.findContours(levels, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])) > 1:
        raise VesselError(f"it has {count} dots, and a point needs one: erase the others")
    return centre_of(dot)


def most_probable_region(probability: NDArray[np.float32], threshold: float) -> Mask:
    """Of the connected regions at or above a threshold, the one that holds the most probability, if there is any."""
    above = probability >= threshold
    left, top, columns, rows = cv2.boundingRect(above.view(np.uint8))
    if rows:
        window = np.s_[top : top + rows, left : left + columns]
        regions = cv2.connectedComponents(above.view(np.uint8)[window])[1]
        above[window] = regions == np.bincount(regions.ravel(), probability[window].ravel())[1:].argmax() + 1
    return above


def most_probable_point(probability: NDArray[np.float32], threshold: float, foot: float = 1.0) -> Point | None:
    """The weighted centre of the :func:`most_probable_region`, or None if it does not reach the threshold.

    Args:
        probability: (rows, columns).
        threshold: the least height of its peak.
        foot: the region's outline runs at this probability, if that is the lower. A low, wide peak then counts whole.
    """
    region = most_probable_region(probability, min(threshold, foot))
    y, x = np.divmod(np.flatnonzero(region), region.shape[1])
    weights = probability[y, x].astype(np.float64)
    if not (probability[y, x] >= threshold).any():
        return None
    return float(x @ weights / weights.sum()), float(y @ weights / weights.sum())
