"""Contrast-limited adaptive histogram equalisation."""

import numpy as np
import torch
from monai.config import KeysCollection, NdarrayOrTensor
from monai.transforms import Transform

from monai_vessel.imaging.intensity import clahe, to_uint8, value_range
from monai_vessel.transforms.bridge import EachKey, to_array, to_image


class CLAHE(Transform):
    """Equalise each channel on 256 levels, as OpenCV does. The result keeps the input's range: 0-1, 0-255, ...

    Args:
        clip_limit: the tallest that a histogram bin may be, as a multiple of the mean bin.
        grid: regions along each side.

    >>> bool(CLAHE()(torch.rand(1, 64, 64)).max() <= 1)
    True
    """

    def __init__(self, *, clip_limit: float = 2.0, grid: int = 8) -> None:
        self.clip_limit = clip_limit
        self.grid = grid

    def __call__(self, img: NdarrayOrTensor) -> torch.Tensor:
        array = to_array(img)
        black, white = value_range(array)
        levels = np.dstack([clahe(plane, self.clip_limit, self.grid) for plane in to_uint8(array).transpose(2, 0, 1)])
        return to_image((levels * ((white - black) / 255) + black).astype(np.float32), img)


class CLAHEd(EachKey):
    """Dictionary form of :class:`CLAHE`.

    Args:
        keys: the items to transform.
        clip_limit: the tallest that a histogram bin may be, as a multiple of the mean bin.
        grid: regions along each side.
        allow_missing_keys: whether a key may be missing.
    """

    def __init__(
        self, keys: KeysCollection, *, clip_limit: float = 2.0, grid: int = 8, allow_missing_keys: bool = False
    ) -> None:
        super().__init__(keys, CLAHE(clip_limit=clip_limit, grid=grid), allow_missing_keys)
