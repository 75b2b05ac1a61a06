"""Draw masks on their photograph."""

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.structures import Mask, Masks, layers


def _outline(picture: NDArray[np.uint8], mask: Mask, colour: tuple[int, int, int], thickness: int) -> None:
    levels = np.ascontiguousarray(mask).view(np.uint8)
    contours = cv2.findContours(levels, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    cv2.drawContours(picture, contours, -1, colour, thickness)


def draw_overlay(photograph: NDArray[np.uint8], masks: Masks, fov: Mask) -> NDArray[np.uint8]:
    """The photograph with lines and points tinted in their colours, areas outlined, and its FOV outlined in white."""
    overlay, thickness = photograph.copy(), max(max(fov.shape) // 700, 1)
    for structure, mask in layers(masks):
        if structure.shape == "area":
            _outline(overlay, mask, structure.colour, 2 * thickness)
        else:
            tint = np.column_stack([0.35 * np.eye(3), 0.65 * np.array(structure.colour)])
            cv2.copyTo(cv2.transform(photograph, tint), np.ascontiguousarray(mask).view(np.uint8), overlay)
    _outline(overlay, fov, (255, 255, 255), thickness)
    return overlay
