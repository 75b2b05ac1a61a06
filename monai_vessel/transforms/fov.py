"""Find the field of view."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import torch
from monai.config import KeysCollection, NdarrayOrTensor
from monai.transforms import MapTransform, Transform
from monai.utils import ensure_tuple_rep
from numpy.typing import NDArray

from monai_vessel.errors import named_errors
from monai_vessel.formats.read import as_photograph
from monai_vessel.imaging import find_fov
from monai_vessel.transforms.bridge import Item, source_of, to_array, to_image


def fov_of(img: NdarrayOrTensor, fov: NdarrayOrTensor | None = None) -> NDArray[np.bool_]:
    """``fov`` as a (rows, columns) mask or, if there is none, the one found in ``img``."""
    if fov is not None:
        return to_array(fov)[..., 0] > 0
    with named_errors(source_of(img)):
        return find_fov(as_photograph(to_array(img)))


class FindFOV(Transform):
    """The field of view of a (C, X, Y) photograph of any range, as a (1, X, Y) mask of 0 and 1.

    >>> from monai_vessel.data import synthetic_fundus
    >>> FindFOV()(synthetic_fundus(0, (96, 128)).photograph.T).shape
    torch.Size([1, 128, 96])
    """

    def __call__(self, img: NdarrayOrTensor) -> torch.Tensor:
        return to_image(fov_of(img).astype(np.float32), img)


class FindFOVd(MapTransform):
    """Dictionary form of :class:`FindFOV`.

    Args:
        keys: the photographs, which stay as they are.
        names: where to store the mask of each.
        allow_missing_keys: whether a key may be missing.
    """

    def __init__(
        self, keys: KeysCollection, *, names: KeysCollection = "fov", allow_missing_keys: bool = False
    ) -> None:
        super().__init__(keys, allow_missing_keys)
        self.names = ensure_tuple_rep(names, len(self.keys))
        if len(set(self.names)) < len(self.keys):
            raise ValueError("Give each key a name of its own in `names`.")
        self.twin = FindFOV()

    def __call__(self, data: Item) -> dict[Hashable, Any]:
        return {**data, **{name: self.twin(data[key]) for key, name in self.key_iterator(dict(data), self.names)}}
