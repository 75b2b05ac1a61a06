"""Put a prediction back on its photograph's grid."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import torch
from monai.config import KeysCollection, NdarrayOrTensor
from monai.data import MetaTensor
from monai.transforms import MapTransform, Transform
from monai.utils import TraceKeys
from numpy.typing import NDArray

from monai_vessel.imaging import Frame
from monai_vessel.transforms.bridge import Item, to_array, to_image
from monai_vessel.transforms.crop import FRAME, frame_in


def frame_of(image: MetaTensor) -> Frame:
    """The crop and the rescale that an image went through."""
    for operation in reversed(getattr(image, "applied_operations", [])):
        if FRAME in operation.get(TraceKeys.EXTRA_INFO, {}):
            return frame_in(operation)
    raise ValueError("The image has no record of PrepareFundus or CropToFOV. Is MONAI's metadata tracking off?")


def on_photograph(array: NDArray[Any], image: MetaTensor) -> torch.Tensor:
    """An array on the grid of the photograph that ``image`` was prepared from, as a tensor with that one's metadata."""
    restored = to_image(array, image)
    if isinstance(restored, MetaTensor):
        restored.affine, restored.applied_operations = torch.eye(4, dtype=torch.float64), []
    return restored


def with_fov(item: dict[Hashable, Any], fov_key: str | None, image: MetaTensor) -> dict[Hashable, Any]:
    """An item with the field of view that ``image`` was cropped to, unless it has one or ``fov_key`` is None."""
    if not fov_key or fov_key in item:
        return item
    fov = frame_of(image).fov()
    return item | {fov_key: to_image(fov, fov)}


class RestoreToPhotograph(Transform):
    """Undo, for a (C, X, Y) prediction, the crop and rescale that ``image`` went through. Outside the FOV it is 0.

    Unlike ``Invertd`` it needs no reference to the preprocessing, which hosts take apart and rebuild.
    """

    def __call__(self, prediction: NdarrayOrTensor, image: MetaTensor) -> torch.Tensor:  # type: ignore[override]
        return on_photograph(frame_of(image).restore(to_array(prediction).astype(np.float32, order="C")), image)


class RestoreToPhotographd(MapTransform):
    """Dictionary form of :class:`RestoreToPhotograph`.

    Args:
        keys: the predictions.
        image_key: the prepared photograph that they were made from.
        fov_key: where to store the field of view, unless the item has one there already.
        allow_missing_keys: whether a key may be missing.
    """

    def __init__(
        self,
        keys: KeysCollection,
        *,
        image_key: str = "image",
        fov_key: str | None = None,
        allow_missing_keys: bool = False,
    ) -> None:
        super().__init__(keys, allow_missing_keys)
        self.image_key = image_key
        self.fov_key = fov_key
        self.twin = RestoreToPhotograph()

    def __call__(self, data: Item) -> dict[Hashable, Any]:
        item = {**data, **{key: self.twin(data[key], data[self.image_key]) for key in self.key_iterator(data)}}
        return with_fov(item, self.fov_key, data[self.image_key])
