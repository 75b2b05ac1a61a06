"""Bring a loaded picture to (C, X, Y)."""

from typing import Any

import numpy as np
import torch
from monai.config import KeysCollection, NdarrayOrTensor
from monai.data import MetaTensor
from monai.transforms import Transform
from monai.utils import convert_to_numpy
from numpy.typing import NDArray

from monai_vessel.imaging.layout import channels_last
from monai_vessel.transforms.bridge import EachKey, to_image


def viewed(img: NdarrayOrTensor) -> NDArray[Any]:
    """A width-first picture in any layout as (rows, columns, channels)."""
    return channels_last(convert_to_numpy(img)).swapaxes(0, 1)


class EnsureFundusLayout(Transform):
    """From (X, Y), (X, Y, 1), (X, Y, 3), (X, Y, 1, 3) or (C, X, Y) to (C, X, Y), with an identity affine.

    A photograph's file geometry (DPI, axis signs) differs by format and would pull it apart from its label.

    >>> EnsureFundusLayout()(torch.zeros(40, 30, 1, 3)).shape
    torch.Size([3, 40, 30])
    """

    def __call__(self, img: NdarrayOrTensor) -> torch.Tensor:
        image = to_image(viewed(img), img)
        if isinstance(image, MetaTensor):
            image.affine = torch.eye(4, dtype=torch.float64)
            image.meta.update(spatial_shape=np.array(image.shape[1:]), original_channel_dim=0)
        return image


class EnsureFundusLayoutd(EachKey):
    """Dictionary form of :class:`EnsureFundusLayout`."""

    def __init__(self, keys: KeysCollection, *, allow_missing_keys: bool = False) -> None:
        super().__init__(keys, EnsureFundusLayout(), allow_missing_keys)
