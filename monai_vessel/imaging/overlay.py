"""Draw masks on their photograph."""

from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.imaging.landmarks import ZONE_RADII, diameter_of_area
from monai_vessel.imaging.points import centre_of
from monai_vessel.structures import Mask, Masks, layers


def _outline(picture: NDArray[np.uint8], mask: Mask, colour: tuple[int, int, int], thickness: int) -> None:
    levels = np.ascontiguousarray(mask).view(np.uint8)
    contours = cv2.findContours(levels, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    cv2.drawContours(picture, contours, -1, colour, thickness)


def _zones(picture: NDArray[np.uint8], disc: Mask, fov: Mask, thickness: int) -> None:
    if centre := centre_of(disc):
        rings = np.zeros(fov.shape, np.uint8)
        for radius, start in product(ZONE_RADII, range(0, 360, 10)):
            size = round(radius * diameter_of_area(disc))
            cv2.ellipse(rings, (round(centre[0]), round(centre[1])), (size, size), 0, start, start + 5, 1, thickness)
        picture[rings.view(np.bool_) & fov] = 255


def draw_overlay(photograph: NDArray[np.uint8], masks: Masks, fov: Mask) -> NDArray[np.uint8]:
    """The photograph with lines and points tinted, areas outlined, and its FOV and the disc's zones in white."""
    overlay, thickness = photograph.copy(), max(max(fov.shape) // 700, 1)
    if "disc" in masks:
        _zones(overlay, masks["disc"], fov, thickness)
    for structure, mask in layers(masks):
        if structure.shape == "area":
            _outline(overlay, mask, structure.colour, 2 * thickness)
        else:
            tint = np.column_stack([0.35 * np.eye(3), 0.65 * np.array(structure.colour)])
            cv2.copyTo(cv2.transform(photograph, tint), np.ascontiguousarray(mask).view(np.uint8), overlay)
    _outline(overlay, fov, (255, 255, 255), thickness)
    return overlay
