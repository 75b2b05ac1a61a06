"""Imitate, on training patches, what saving does to a photograph."""

from collections.abc import Hashable
from typing import Any

import cv2
import numpy as np
import torch
from monai.config import KeysCollection
from monai.transforms import MapTransform, Randomizable

from monai_vessel.transforms.bridge import Item

_LEVELS_PER_UNIT = 25  # about the standard deviation of an enhanced photograph, in 8-bit levels


class RandDegraded(Randomizable, MapTransform):
    """Add the bands of a small palette, or the blocks of JPEG, to patches.

    Args:
        keys: standardised (1, X, Y) patches.
        prob: the probability of each of the two.
    """

    def __init__(self, keys: KeysCollection, prob: float = 0.15) -> None:
        MapTransform.__init__(self, keys)
        self.prob = prob

    def _degrade(self, patch: torch.Tensor) -> torch.Tensor:
        draw = self.R.rand()
        if draw < self.prob:
            step, offset = self.R.uniform(0.1, 0.5), self.R.rand()
            return ((patch / step + offset).round() - offset) * step
        if draw < 2 * self.prob:
            levels = np.clip(patch[0].numpy() * _LEVELS_PER_UNIT + 128.5, 0, 255).astype(np.uint8)
            file = cv2.imencode(".jpg", levels, [cv2.IMWRITE_JPEG_QUALITY, self.R.randint(30, 90)])[1]
            return (torch.from_numpy(cv2.imdecode(file, cv2.IMREAD_GRAYSCALE))[None] - 128.0) / _LEVELS_PER_UNIT
        return patch

    def __call__(self, data: Item) -> dict[Hashable, Any]:
        return {**data, **{key: self._degrade(data[key]) for key in self.key_iterator(data)}}
