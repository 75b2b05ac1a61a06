"""Load labels and FOV masks, on their photograph's grid."""

from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from monai.config import DtypeLike, KeysCollection
from monai.transforms import MapTransform, Transform

from monai_vessel.errors import StrPath, UnreadableError
from monai_vessel.formats import Label, read_mask
from monai_vessel.formats.classes import UNLABELLED
from monai_vessel.formats.read import align, as_photograph
from monai_vessel.structures import VESSEL, checked_names
from monai_vessel.transforms.bridge import Item, source_of
from monai_vessel.transforms.layout import rows_first
from monai_vessel.transforms.load import loaded


class LoadMask(Transform):
    """Load a label as 0 and 1, of shape (X, Y, structures), whether it was saved as 0/1, 0/255, a palette, RGB or JPEG.

    It takes a file's name, or any other ``label`` entry of a data list (see :meth:`~monai_vessel.formats.Label.parse`).
    Given the loaded photograph too, it checks the size and settles an EXIF rotation. What is not labelled is -1, or 0
    if ``dtype`` is unsigned.

    Args:
        vessels: True refuses a mask that is mostly foreground. Use False for a field of view.
        dtype: the result's type.
        structures: the structure of each channel.
    """

    def __init__(
        self, *, vessels: bool = True, dtype: DtypeLike = np.float32, structures: Sequence[str] = (VESSEL,)
    ) -> None:
        self.vessels = vessels
        self.dtype = dtype
        self.structures = checked_names(structures)

    def __call__(self, filename: StrPath | Mapping[str, Any], photograph: torch.Tensor | None = None) -> torch.Tensor:
        label, source = Label.parse(filename), "" if photograph is None else source_of(photograph)
        pixels = as_photograph(rows_first(photograph)) if photograph is not None and Path(source).is_file() else None
        name = next(iter(label.files), source)
        if not self.vessels:
            fov = read_mask(name) if pixels is None else align(read_mask(name), name, pixels, source, vessels=False)
            return loaded(fov[..., None], name, self.dtype)
        if not (truths := label.read(self.structures, pixels, None if pixels is None else source)):
            raise UnreadableError(name, f"it labels none of: {', '.join(self.structures)}")
        unlabelled = np.broadcast_to(np.int8(UNLABELLED), next(iter(truths.values())).shape)
        planes = np.stack([truths.get(structure, unlabelled) for structure in self.structures])
        is_signed = np.dtype(self.dtype).kind in "if"
        return loaded((planes if is_signed else planes > 0).transpose(1, 2, 0), name, self.dtype)


class LoadMaskd(MapTransform):
    """Dictionary form of :class:`LoadMask`.

    Args:
        keys: the items that hold a label's entry.
        image_key: the photograph, which is used if it is loaded already.
        vessels: True refuses a mask that is mostly foreground. Use False for a field of view.
        dtype: the results' type.
        structures: the structure of each channel.
        allow_missing_keys: whether a key may be missing.
    """

    def __init__(
        self,
        keys: KeysCollection,
        *,
        image_key: str | None = "image",
        vessels: bool = True,
        dtype: DtypeLike = np.float32,
        structures: Sequence[str] = (VESSEL,),
        allow_missing_keys: bool = False,
    ) -> None:
        super().__init__(keys, allow_missing_keys)
        self.image_key = image_key
        self.twin = LoadMask(vessels=vessels, dtype=dtype, structures=structures)

    def __call__(self, data: Item) -> dict[Hashable, Any]:
        image = data.get(self.image_key)
        photograph = image if isinstance(image, torch.Tensor) else None
        return {**data, **{key: self.twin(data[key], photograph) for key in self.key_iterator(data)}}
