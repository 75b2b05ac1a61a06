"""Morphological thinning that visits the foreground only."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

_AROUND = [(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)]  # anticlockwise from the east


@cache
def _erasable(keep_ends: bool) -> NDArray[np.bool_]:
    """For each of the two alternating passes, which of the 256 neighbourhoods let their centre go."""
    x = (np.arange(256) >> np.arange(8)[:, None] & 1).astype(bool)
    sides, corners, next_sides = x[0::2], x[1::2], np.roll(x[0::2], -1, axis=0)
    is_simple = (~sides & (corners | next_sides)).sum(axis=0) == 1
    neighbours = np.minimum((sides | corners).sum(axis=0), (corners | next_sides).sum(axis=0))
    kept = np.stack([(x[1] | x[2] | ~x[7]) & x[0], (x[5] | x[6] | ~x[3]) & x[4]])
    is_end = neighbours == 1
    return np.asarray(is_simple & np.where(is_end, not keep_ends, (neighbours <= 3) & ~kept))


def thin(mask: NDArray[np.bool_], anchors: NDArray[np.bool_] | None = None) -> NDArray[np.bool_]:
    """Guo and Hall's thinning, to convergence: the result of ``skimage.morphology.thin``, many times sooner.

    Args:
        mask: (rows, columns).
        anchors: pixels of the mask that stay. With them, loose ends go too, so the only lines left join anchors or
            go around holes.
    """
    padded = np.ascontiguousarray(np.pad(mask, 1)).view(np.uint8)
    flat = padded.ravel()
    offsets = [row * padded.shape[1] + column for row, column in _AROUND]
    points = np.flatnonzero(flat.view(np.bool_) if anchors is None else np.pad(mask > anchors, 1)) + min(offsets)
    around, before = [flat[offset - min(offsets) :] for offset in offsets], -1  # shifted views need no new indices
    while len(points) != before:
        before = len(points)
        for table in _erasable(anchors is None):
            code = around[-1].take(points)
            for shifted in around[-2::-1]:
                code += code
                code += shifted.take(points)
            erased = table.take(code)
            flat[points[erased] - min(offsets)] = 0
            points = points[~erased]
    return np.ascontiguousarray(padded[1:-1, 1:-1]).view(np.bool_)
