"""Radial lens distortion."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray


def distort(picture: NDArray[Any], strength: float, *, nearest: bool = False, inverse: bool = False) -> NDArray[Any]:
    """Show at radius ``r`` what lay at ``r (1 + strength r^2)``, with ``r`` 0 at the centre and 1 at the corners.

    Positive is barrel and negative is pincushion. Above -4/27 the map is one to one, and ``inverse`` undoes it.
    """
    rows, columns = picture.shape[:2]
    centre_x, centre_y = (columns - 1) / 2, (rows - 1) / 2
    x = np.arange(columns, dtype=np.float32) - centre_x
    y = np.arange(rows, dtype=np.float32)[:, None] - centre_y
    bend = (x**2 + y**2) * (strength / max(centre_x**2 + centre_y**2, 1))
    factor = 1 + bend
    if inverse:
        factor = np.ones_like(bend)
        for _ in range(6):  # Newton's method on f (1 + bend f^2) = 1
            factor -= (factor + bend * factor**3 - 1) / (1 + 3 * bend * factor**2)
    mode = cv2.INTER_NEAREST if nearest else cv2.INTER_LINEAR
    warped = cv2.remap(picture, centre_x + x * factor, centre_y + y * factor, mode, borderMode=cv2.BORDER_REFLECT_101)
    return warped.reshape(picture.shape)
