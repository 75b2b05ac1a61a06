"""The box-counting dimension."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray


def fractal_dimension(mask: NDArray[np.bool_], most: int = 256) -> float:
    """The slope of log(occupied boxes) over log(boxes a side), for 4, 8, ... ``most`` boxes across the longer side.

    Tying the boxes to that side, not to pixels, makes cameras comparable. Boxes under two pixels are left out, and the
    result is NaN where that leaves fewer than three sizes, or the mask is empty.
    """
    side = max(mask.shape)
    counts = [count for count in (256, 128, 64, 32, 16, 8, 4) if count <= min(most, side / 2)]
    if len(counts) < 3 or not mask.any():
        return float("nan")
    starts = -(-np.arange(counts[0] + 1) * side // counts[0])
    boxes = np.zeros((counts[0], counts[0]), np.bool_)
    rows = np.array([mask[a:b].any(axis=0) for a, b in pairwise(starts.tolist()) if a < len(mask)])
    columns = np.logical_or.reduceat(rows, starts[starts < mask.shape[1]], axis=1)
    boxes[: columns.shape[0], : columns.shape[1]] = columns
    occupied = []
    for _ in counts:
        occupied.append(np.count_nonzero(boxes))
        boxes = boxes[::2, ::2] | boxes[1::2, ::2] | boxes[::2, 1::2] | boxes[1::2, 1::2]
    return float(np.polyfit(np.log(counts), np.log(occupied), 1)[0])
