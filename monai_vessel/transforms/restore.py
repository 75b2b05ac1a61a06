"""Put a prediction back on its photograph's grid."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import torch
from monai.config import KeysCollection, NdarrayOrTensor
from monai.data import MetaTensor
from monai.transforms import MapTransform, Transform
from monai.utils import TraceKeys

from monai_vessel.imaging import Frame
from monai_vessel.transforms.bridge import Item, to_array, to_image
from monai_vessel.transforms.crop import FRAME, frame_in


def frame_of(image: MetaTensor) -> Frame:
    """The crop and the rescale that an image went through."""
    for operation in reversed(getattr(image, "applied_operations", [])):
        if FRAME in operation.get(TraceKeys.EXTRA_INFO, {}):
            return frame_in(operation)
    raise ValueError("The image has no record of PrepareFundus or CropToFOV. Is MONAI's metadata tracking off?")


class RestoreToPhotograph(Transform):
    """Undo, for a (C, X, Y) prediction, the crop and rescale that ``image`` went through. Outside the FOV it is 0.

    Unlike ``Invertd`` it needs no reference to the preprocessing, which hosts take apart and rebuild.
    """

    def __call__(self, prediction: NdarrayOrTensor, image: MetaTensor) -> torch.Tensor:  # type: ignore[override]
        restored = to_image(frame_of(image).restore(to_array(prediction).astype(np.float32)), image)
        if isinstance(restored, MetaTensor):
            restored.affine, restored.applied_operations = torch.eye(4, dtype=torch.float64), []
        return restored


class RestoreToPhotographd(MapTransform):
    """Dictionary form of :class:`RestoreToPhotograph`. With ``fov_key``, an item that has no FOV gains one."""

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
        if self.fov_key and self.fov_key not in item:
            fov = frame_of(data[self.image_key]).fov()
            item[self.fov_key] = to_image(fov, fov)
        return item
