"""Load photographs in any format that ``imaging`` reads."""

from typing import Any

import numpy as np
import torch
from monai.config import DtypeLike, KeysCollection
from monai.data import MetaTensor
from monai.transforms import LoadImaged, Transform
from numpy.typing import NDArray

from monai_vessel.errors import StrPath
from monai_vessel.formats import read_photograph
from monai_vessel.imaging.layout import transposed


def loaded(pixels: NDArray[np.uint8 | np.bool_], path: StrPath, dtype: DtypeLike) -> torch.Tensor:
    """(rows, columns, channels) bytes as MONAI's loaders give them: (X, Y, C), with the file's name."""
    tensor = torch.from_numpy(np.atleast_3d(transposed(pixels)).astype(dtype, copy=False))
    meta = {"filename_or_obj": str(path), "spatial_shape": np.array(tensor.shape[:2]), "original_channel_dim": -1}
    return MetaTensor.ensure_torch_and_prune_meta(tensor, meta)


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
    """Dictionary form of :class:`LoadImageRGB`. It is a ``LoadImaged``, which hosts such as MONAI Label look for."""

    def __init__(
        self,
        keys: KeysCollection,
        *,
        dtype: DtypeLike = np.float32,
        image_only: bool = True,
        allow_missing_keys: bool = False,
    ) -> None:
        super().__init__(keys, allow_missing_keys=allow_missing_keys)
        self._loader = LoadImageRGB(dtype=dtype, image_only=image_only)  # type: ignore[assignment]
