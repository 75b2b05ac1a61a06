"""The optic disc's outline, and what the disc and the fovea tell of an eye."""

import math
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.imaging.fov import fill_outline, outline_of
from monai_vessel.imaging.frame import Frame
from monai_vessel.imaging.points import centre_of, most_probable_region
from monai_vessel.structures import Mask, Masks

Eye = Literal["left", "right"]
ZONE_RADII = (1.0, 1.5, 2.5)
"""In disc diameters from the disc's centre. Zone B runs from the first to the second, and zone C to the third."""
_SMALLEST = 1 / 20  # of the FOV's diameter, for a circle of the same area; a whole disc at 60 degrees has 1/9
_SURE = 0.7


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


def eye_of(masks: Masks) -> Eye | None:
    """Which eye an upright photograph shows. The fovea is temporal to the disc, so a right eye's disc is to its right.

    None if either is absent, or if one is above the other, as in a photograph that lies on its side.
    """
    disc, fovea = (centre_of(masks[name]) if name in masks else None for name in ("disc", "fovea"))
    if disc is None or fovea is None or abs(disc[0] - fovea[0]) < abs(disc[1] - fovea[1]):
        return None
    return "right" if disc[0] > fovea[0] else "left"
