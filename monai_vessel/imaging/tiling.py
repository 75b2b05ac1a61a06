"""Run a network for small tiles over a whole picture."""

from collections.abc import Callable
from itertools import product

import numpy as np
from numpy.typing import NDArray

Predictor = Callable[[NDArray[np.float32]], NDArray[np.float32]]
"""From (batch, channels, tile, tile) inputs to (batch, outputs, tile, tile) logits."""

BACKGROUND = -20.0
"""The logit of pixels that no tile covers."""


def _starts(length: int, tile: int, overlap: float) -> list[int]:
    """Evenly spaced, from one end to the other, with at least the overlap asked for."""
    stride = max(int(tile * (1 - overlap)), 1)
    count = -(-(length - tile) // stride) + 1
    return np.linspace(0, length - tile, count).round().astype(int).tolist()


def predict_tiled(
    picture: NDArray[np.float32], predict: Predictor, tile: int, overlap: float, batch_size: int = 16
) -> NDArray[np.float32]:
    """Logits for a (channels, height, width) picture, blended so that each tile counts most at its centre.

    Tiles that are zero throughout lie outside the field of view, and are not computed.
    """
    height, width = picture.shape[1:]
    margin = tile // 5  # the FOV's rim passes for a vessel in a tile that shows nothing beyond it
    padded = np.pad(picture, [(0, 0), *((margin, max(tile - margin - side, margin)) for side in (height, width))])
    corners = product(*(_starts(length, tile, overlap) for length in padded.shape[1:]))
    windows = [np.s_[:, top : top + tile, left : left + tile] for top, left in corners]
    windows = [window for window in windows if padded[window].any()] or windows[:1]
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
    return blended[:, margin : margin + height, margin : margin + width]
