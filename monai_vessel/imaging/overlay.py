"""Draw masks on their photograph."""

import cv2
import numpy as np
from numpy.typing import NDArray

_CYAN = np.array([0, 255, 255])  # stands out from a retina with any kind of colour vision


def draw_overlay(photograph: NDArray[np.uint8], mask: NDArray[np.bool_], fov: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """The photograph with its vessels tinted cyan, and a white line around its FOV."""
    overlay = photograph.copy()
    tint = np.column_stack([0.35 * np.eye(3), 0.65 * _CYAN])
    cv2.copyTo(cv2.transform(photograph, tint), np.ascontiguousarray(mask).view(np.uint8), overlay)
    contours = cv2.findContours(fov.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    cv2.drawContours(overlay, contours, -1, (255, 255, 255), max(max(mask.shape) // 700, 1))
    return overlay
