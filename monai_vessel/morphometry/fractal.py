"""The box-counting dimension."""

import numpy as np
from numpy.typing import NDArray


def fractal_dimension(mask: NDArray[np.bool_]) -> float:
    """The slope of log(occupied boxes) over log(boxes a side), for 4, 8, ... 256 boxes across the mask's longer side.

    Tying the boxes to that side, not to pixels, makes cameras comparable. Boxes under two pixels are left out, and the
    result is NaN where that leaves fewer than three sizes.
    """
    side = max(mask.shape)
    counts = [count for count in (256, 128, 64, 32, 16, 8, 4) if side >= 2 * count]
    if len(counts) < 3:
        return float("nan")
    boxes = np.zeros((counts[0], counts[0]), np.bool_)
    boxes[tuple(index * counts[0] // side for index in np.nonzero(mask))] = True
    occupied = []
    for _ in counts:
        occupied.append(boxes.sum())
        boxes = boxes[::2, ::2] | boxes[1::2, ::2] | boxes[::2, 1::2] | boxes[1::2, 1::2]
    return float(np.polyfit(np.log(counts), np.log(occupied), 1)[0])
