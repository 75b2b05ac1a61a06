"""Load photographs in any format that ``imaging`` reads."""

from typing import Any

import numpy as np
import torch
from monai.config import DtypeLike, KeysCollection
from monai.data import MetaTensor, get_track_meta
from monai.transforms import LoadImaged, Transform
from numpy.typing import NDArray

from monai_vessel.errors import StrPath
from monai_vessel.formats import read_photograph


def loaded(pixels: NDArray[Any], path: StrPath, dtype: DtypeLike) -> torch.Tensor:
    """A view of (rows, columns, channels) pixels as MONAI's loaders give them: (X, Y, C), with the file's name."""
    tensor = torch.from_numpy(pixels.astype(dtype, copy=not pixels.flags.writeable).swapaxes(0, 1))
    meta = {"filename_or_obj": str(path), "spatial_shape": np.array(tensor.shape[:2]), "original_channel_dim": -1}
    return MetaTensor(tensor, meta=meta) if get_track_meta() else tensor


class LoadImageRGB(Transform):
    """Load a photograph as RGB from 0 to 255, of shape (X, Y, 3), upright, with an identity affine.

    Unlike ``LoadImage``, it gives one layout and one geometry for every format, depth and colour model.

    Args:
        dtype: the result's type.
        image_only: False also returns the metadata, as ``LoadImage`` does.

    >>> from monai_vessel.data import sample_photograph
    >>> LoadImageRGB()(sample_photograph()).shape
    torch.Size([1411, 1411, 3])
    """

    def __init__(self, *, dtype: DtypeLike = np.float32, image_only: bool = True) -> None:
        self.dtype = dtype
        self.image_only = image_only

    def __call__(self, filename: StrPath, reader: None = None) -> Any:
        image = loaded(read_photograph(filename), filename, self.dtype)
        return image if self.image_only else (image, getattr(image, "meta", {}))


class LoadImageRGBd(LoadImaged):
    """Dictionary form of :class:`LoadImageRGB`. It is a ``LoadImaged``, which hosts such as MONAI Label look for.

    Args:
        keys: the items that hold a file's name.
        dtype: the results' type.
        image_only: False also stores each one's metadata under ``KEY_meta_dict``.
        allow_missing_keys: whether a key may be missing.
    """

    def __init__(
        self,
        keys: KeysCollection,
        *,
        dtype: DtypeLike = np.float32,
        image_only: bool = True,
        allow_missing_keys: bool = False,
    ) -> None:
        super().__init__(keys, allow_missing_keys=allow_missing_keys)
        # MONAI Label's own bundle task changes this attribute of every LoadImaged, so it has to keep its name.
        self._loader = LoadImageRGB(dtype=dtype, image_only=image_only)  # type: ignore[assignment]
