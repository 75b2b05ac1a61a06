"""Random optical distortion."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import torch
from monai.config import KeysCollection, NdarrayOrTensor
from monai.data import MetaTensor, get_track_meta
from monai.transforms import InvertibleTransform, MapTransform, Randomizable, RandomizableTransform
from monai.utils import TraceKeys, convert_to_tensor, ensure_tuple_rep

from monai_vessel.imaging.distortion import distort
from monai_vessel.transforms.bridge import Item, to_array, to_image
from monai_vessel.transforms.crop import is_nearest


class RandOpticalDistortion(RandomizableTransform, InvertibleTransform):
    """Barrel or pincushion distortion: radius ``r`` shows what lay at ``r (1 + k r^2)``, with ``r`` 1 at the corners.

    Args:
        prob: how often to distort.
        limit: ``k`` is uniform between ``-limit`` and ``limit``. At most 0.14, beyond which the picture folds.
        mode: ``bilinear`` or ``nearest``.

    >>> RandOpticalDistortion(prob=1.0).set_random_state(0)(torch.rand(1, 32, 24)).shape
    torch.Size([1, 32, 24])
    """

    def __init__(self, prob: float = 0.1, *, limit: float = 0.05, mode: str = "bilinear") -> None:
        super().__init__(prob)
        if not 0 <= limit <= 0.14:
            raise ValueError(f"limit must lie between 0 and 0.14, not {limit}.")
        self.limit = limit
        self.mode = mode
        self.strength = 0.0

    def randomize(self, data: Any = None) -> None:
        super().randomize(None)
        self.strength = self.R.uniform(-self.limit, self.limit) if self._do_transform else 0.0

    def __call__(self, img: NdarrayOrTensor, mode: str | None = None, randomize: bool = True) -> torch.Tensor:
        if randomize:
            self.randomize()
        record: dict[str, Any] = {"strength": self.strength, "nearest": is_nearest(mode or self.mode)}
        image = self._warp(img, **record)
        if isinstance(image, MetaTensor):
            self.push_transform(image, extra_info=record)
        return image

    def inverse(self, data: torch.Tensor) -> torch.Tensor:
        return self._warp(data, inverse=True, **self.pop_transform(data)[TraceKeys.EXTRA_INFO])

    @staticmethod
    def _warp(img: NdarrayOrTensor, strength: float, nearest: bool, inverse: bool = False) -> torch.Tensor:
        if not strength:
            return convert_to_tensor(img, torch.float32, track_meta=get_track_meta()).clone()
        return to_image(distort(to_array(img).astype(np.float32), strength, nearest=nearest, inverse=inverse), img)


class RandOpticalDistortiond(Randomizable, MapTransform, InvertibleTransform):
    """Dictionary form of :class:`RandOpticalDistortion`. All keys get the same distortion.

    Args:
        keys: the items to transform.
        prob: how often to distort.
        limit: the largest ``k``, up to 0.14.
        mode: ``bilinear`` or ``nearest``. There may be one for each key.
        allow_missing_keys: whether a key may be missing.
    """

    def __init__(
        self,
        keys: KeysCollection,
        prob: float = 0.1,
        *,
        limit: float = 0.05,
        mode: str | Sequence[str] = "bilinear",
        allow_missing_keys: bool = False,
    ) -> None:
        MapTransform.__init__(self, keys, allow_missing_keys)
        self.mode = ensure_tuple_rep(mode, len(self.keys))
        self.twin = RandOpticalDistortion(prob, limit=limit)

    def set_random_state(self, seed: int | None = None, state: np.random.RandomState | None = None) -> Randomizable:
        self.twin.set_random_state(seed, state)
        return self

    def __call__(self, data: Item) -> dict[Hashable, Any]:
        self.twin.randomize()
        modes = self.key_iterator(dict(data), self.mode)
        return {**data, **{key: self.twin(data[key], mode, randomize=False) for key, mode in modes}}

    def inverse(self, data: Item) -> dict[Hashable, Any]:
        return {**data, **{key: self.twin.inverse(data[key]) for key in self.key_iterator(data)}}
