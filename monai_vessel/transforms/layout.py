"""Bring a loaded picture to (C, X, Y)."""

from typing import Any

import numpy as np
import torch
from monai.config import KeysCollection, NdarrayOrTensor
from monai.data import MetaTensor
from monai.transforms import Transform
from numpy.typing import NDArray

from monai_vessel.imaging.layout import channels_last
from monai_vessel.transforms.bridge import EachKey, numpy_view, to_image


def rows_first(img: NdarrayOrTensor) -> NDArray[Any]:
    """A width-first picture in any layout as (rows, columns, channels)."""
    pixels, size = numpy_view(img), tuple(getattr(img, "meta", {}).get("spatial_shape", ()))
    if pixels.ndim == 3 and size in (pixels.shape[:2], pixels.shape[1:]):  # a label may have any number of channels
        return np.asarray(pixels.swapaxes(0, 1) if size == pixels.shape[:2] else pixels.T)
    return channels_last(pixels).swapaxes(0, 1)


class EnsureFundusLayout(Transform):
    """From (X, Y), (X, Y, 1), (X, Y, 3), (X, Y, 1, 3) or (C, X, Y) to (C, X, Y), with an identity affine.

    A photograph's file geometry (DPI, axis signs) differs by format and would pull it apart from its label.

    >>> EnsureFundusLayout()(torch.zeros(40, 30, 1, 3)).shape
    torch.Size([3, 40, 30])
    """

    def __call__(self, img: NdarrayOrTensor) -> torch.Tensor:
        image = to_image(rows_first(img), img)
        if isinstance(image, MetaTensor):
            image.affine = torch.eye(4, dtype=torch.float64)
            image.meta.update(spatial_shape=np.array(image.shape[1:]), original_channel_dim=0)
        return image


class EnsureFundusLayoutd(EachKey):
    """Dictionary form of :class:`EnsureFundusLayout`.

    Args:
        keys: the items to transform.
        allow_missing_keys: whether a key may be missing.
    """

    def __init__(self, keys: KeysCollection, *, allow_missing_keys: bool = False) -> None:
        super().__init__(keys, EnsureFundusLayout(), allow_missing_keys)
