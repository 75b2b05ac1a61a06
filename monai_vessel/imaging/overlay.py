"""Draw masks on their photograph."""

from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.imaging.landmarks import ZONE_RADII, disc_of
from monai_vessel.structures import STRUCTURES, Mask, Masks, layers

_BAND = 256  # rows are tinted at a time, which needs no second copy of a large photograph


def _outline(picture: NDArray[np.uint8], mask: Mask, colour: tuple[int, int, int], thickness: int) -> None:
    levels = np.ascontiguousarray(mask).view(np.uint8)
    contours = cv2.findContours(levels, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    cv2.drawContours(picture, contours, -1, colour, thickness)


def _zones(picture: NDArray[np.uint8], disc: Mask, fov: Mask, thickness: int) -> None:
    if found := disc_of(disc, fov):
        rings, (centre, diameter) = np.zeros(fov.shape, np.uint8), found
        for radius, start in product(ZONE_RADII, range(0, 360, 10)):
            size = round(radius * diameter)
            cv2.ellipse(
                rings, (round(centre.real), round(centre.imag)), (size, size), 0, start, start + 5, 1, thickness
            )
        rings &= fov
        picture[rings.view(np.bool_)] = 255


def _tint(picture: NDArray[np.uint8], masks: Masks) -> None:
    plain = picture.copy()
    for structure, mask in layers(masks):
        if structure.shape != "area":
            tint = np.column_stack([0.35 * np.eye(3), 0.65 * np.array(structure.colour)])
            cv2.copyTo(cv2.transform(plain, tint), np.ascontiguousarray(mask).view(np.uint8), picture)


def draw_overlay(photograph: NDArray[np.uint8], masks: Masks, fov: Mask) -> NDArray[np.uint8]:
    """The photograph with lines and points tinted, areas outlined, and its FOV and the disc's zones in white."""
    return draw_on(photograph.copy(), masks, fov)


def draw_on(picture: NDArray[np.uint8], masks: Masks, fov: Mask) -> NDArray[np.uint8]:
    """:func:`draw_overlay`, on the given array itself."""
    thickness = max(max(fov.shape) // 700, 1)
    for rows in (np.s_[top : top + _BAND] for top in range(0, len(picture), _BAND)):
        _tint(picture[rows], {name: mask[rows] for name, mask in masks.items()})
    if "disc" in masks:
        _zones(picture, masks["disc"], fov, thickness)
    for name in (name for name in masks if STRUCTURES[name].shape == "area"):
        _outline(picture, masks[name], STRUCTURES[name].colour, 2 * thickness)
    _outline(picture, fov, (255, 255, 255), thickness)
    return picture
