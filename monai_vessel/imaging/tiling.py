"""Run a network for small tiles over a whole picture."""

from collections.abc import Callable
from itertools import product

import numpy as np
from numpy.typing import NDArray

__all__ = ["predict_tiled"]

Predictor = Callable[[NDArray[np.float32]], NDArray[np.float32]]
"""From (batch, channels, tile, tile) inputs to (batch, outputs, tile, tile) logits."""

BACKGROUND = -20.0
"""The logit of pixels that no tile covers."""


def _stride(tile: int, overlap: float) -> int:
    return max(int(tile * (1 - overlap)), 1)


def _starts(length: int, tile: int, overlap: float) -> list[int]:
    """Evenly spaced, from one end to the other, with at least the overlap asked for."""
    count = -(-(length - tile) // _stride(tile, overlap)) + 1
    return np.linspace(0, length - tile, count).round().astype(int).tolist()


def _margins(side: int, tile: int) -> tuple[int, int]:
    """The zeros to add before and after one axis.

    Without them, a network takes the FOV's rim at the edge of a tile for a vessel. A picture that fits in one tile is
    padded to exactly one.
    """
    margin = min(tile // 5, 16)
    before = margin if side > tile else min(margin, (tile - side) // 2)
    return before, margin if side > tile else tile - side - before


def with_flips(predict: Predictor) -> Predictor:
    """A predictor that averages the logits of each tile's four mirror images."""

    def averaged(tiles: NDArray[np.float32]) -> NDArray[np.float32]:
        mirrors = ((), (2,), (3,), (2, 3))
        return np.mean([np.flip(predict(np.flip(tiles, axes).copy()), axes) for axes in mirrors], axis=0)

    return averaged


def predict_tiled(
    picture: NDArray[np.float32], predict: Predictor, tile: int, overlap: float, batch_size: int = 16
) -> NDArray[np.float32]:
    """Run a network over a picture in tiles, and blend their logits so that each tile counts most at its centre.

    A tile that is zero lies outside the field of view, and is not computed. Neither is one that is zero but for a rim
    which its neighbours cover.

    Args:
        picture: (channels, height, width).
        predict: from (batch, channels, tile, tile) inputs to (batch, outputs, tile, tile) logits.
        tile: a tile's side, in pixels.
        overlap: the least share of that side which a neighbour covers too.
        batch_size: tiles for each call of ``predict``.
    """
    height, width = picture.shape[1:]
    down, across = _margins(height, tile), _margins(width, tile)
    padded = np.pad(np.ascontiguousarray(picture), [(0, 0), down, across])
    inside = np.s_[:, down[0] : down[0] + height, across[0] : across[0] + width]
    if padded.shape[1:] == (tile, tile):
        return predict(padded[None])[0][inside]
    corners = product(*(_starts(length, tile, overlap) for length in padded.shape[1:]))
    rim = min((tile - _stride(tile, overlap)) // 2, *down, *across)  # neighbours cover this rim better
    windows = [np.s_[:, top : top + tile, left : left + tile] for top, left in corners]
    needed = [window for window in windows if padded[window][:, rim : tile - rim, rim : tile - rim].any()]
    windows = needed or windows[:1]
    bell = np.sin(np.pi * (np.arange(tile, dtype=np.float32) + 0.5) / tile) ** 2
    weight = np.outer(bell, bell)

    weights = np.zeros((1, *padded.shape[1:]), np.float32)
    total = weights
    for first in range(0, len(windows), batch_size):
        batch = windows[first : first + batch_size]
        logits = predict(np.stack([padded[window] for window in batch]))
        if first == 0:
            total = np.zeros((logits.shape[1], *padded.shape[1:]), np.float32)
        for window, values in zip(batch, logits * weight, strict=True):
            total[window] += values
            weights[window] += weight
    blended = np.divide(total, weights, out=np.full_like(total, BACKGROUND), where=weights > 0)
    return blended[inside]
