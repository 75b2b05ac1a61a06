"""Measure the vessels of a mask."""

from collections.abc import Hashable
from typing import Any

from monai.config import KeysCollection, NdarrayOrTensor
from monai.transforms import MapTransform, Transform

from monai_vessel.morphometry import measure
from monai_vessel.transforms.bridge import Item, to_array


class MeasureVessels(Transform):
    """The columns of ``monai-vessel measure`` for a (C, X, Y) mask, in whose last channel 0.5 and above is vessel.

    Args:
        mm_per_px: the size of a pixel on the retina. Without it, the ``_mm`` columns are NaN.

    >>> import torch
    >>> round(MeasureVessels(mm_per_px=0.01)(torch.ones(1, 200, 5))["length_mm"], 1)
    2.0
    """

    def __init__(self, *, mm_per_px: float | None = None) -> None:
        self.mm_per_px = mm_per_px

    def __call__(self, mask: NdarrayOrTensor, fov: NdarrayOrTensor | None = None) -> dict[str, Any]:
        inside = None if fov is None else to_array(fov)[..., 0]
        return measure(to_array(mask)[..., -1] >= 0.5, inside, self.mm_per_px).summary


class MeasureVesselsd(MapTransform):
    """Dictionary form of :class:`MeasureVessels`.

    Args:
        keys: the masks. The values of each are stored as ``KEY_measurements``.
        fov_key: the field of view, which is used if the item has it.
        mm_per_px: the size of a pixel on the retina. Without it, the ``_mm`` columns are NaN.
        allow_missing_keys: whether a key may be missing.
    """

    def __init__(
        self,
        keys: KeysCollection,
        *,
        fov_key: str | None = "fov",
        mm_per_px: float | None = None,
        allow_missing_keys: bool = False,
    ) -> None:
        super().__init__(keys, allow_missing_keys)
        self.fov_key = fov_key
        self.twin = MeasureVessels(mm_per_px=mm_per_px)

    def __call__(self, data: Item) -> dict[Hashable, Any]:
        fov = data.get(self.fov_key)
        return {**data, **{f"{key}_measurements": self.twin(data[key], fov) for key in self.key_iterator(data)}}
