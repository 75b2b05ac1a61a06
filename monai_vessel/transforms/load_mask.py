"""Load labels and FOV masks, on their photograph's grid."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from monai.config import DtypeLike, KeysCollection
from monai.transforms import MapTransform, Transform

from monai_vessel.errors import StrPath
from monai_vessel.formats import read_label, read_mask
from monai_vessel.formats.read import align, as_photograph
from monai_vessel.transforms.bridge import Item, source_of
from monai_vessel.transforms.layout import viewed
from monai_vessel.transforms.load import loaded


class LoadMask(Transform):
    """Load a mask as 0 and 1, of shape (X, Y, 1), whether it was saved as 0/1, 0/255, a palette, RGB or JPEG.

    Given the loaded photograph too, it checks the size and settles an EXIF rotation.

    Args:
        vessels: True refuses a mask that is mostly foreground. Use False for a FOV.
        dtype: the result's type.
    """

    def __init__(self, *, vessels: bool = True, dtype: DtypeLike = np.float32) -> None:
        self.vessels = vessels
        self.dtype = dtype

    def __call__(self, filename: StrPath, photograph: torch.Tensor | None = None) -> torch.Tensor:
        mask = read_label(filename) if self.vessels else read_mask(filename)
        if photograph is not None and Path(source_of(photograph)).is_file():
            mask = align(mask, filename, as_photograph(viewed(photograph)), source_of(photograph), vessels=self.vessels)
        return loaded(mask[..., None], filename, self.dtype)


class LoadMaskd(MapTransform):
    """Dictionary form of :class:`LoadMask`. ``image_key`` names the photograph, used if it is loaded already."""

    def __init__(
        self,
        keys: KeysCollection,
        *,
        image_key: str | None = "image",
        vessels: bool = True,
        dtype: DtypeLike = np.float32,
        allow_missing_keys: bool = False,
    ) -> None:
        super().__init__(keys, allow_missing_keys)
        self.image_key = image_key
        self.twin = LoadMask(vessels=vessels, dtype=dtype)

    def __call__(self, data: Item) -> dict[Hashable, Any]:
        image = data.get(self.image_key)
        photograph = image if isinstance(image, torch.Tensor) else None
        return {**data, **{key: self.twin(data[key], photograph) for key in self.key_iterator(data)}}
