"""Between MONAI's (channels, X, Y) tensors and the (rows, columns, channels) arrays of ``imaging``."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
import torch
from monai.config import KeysCollection, NdarrayOrTensor
from monai.data import MetaTensor, get_track_meta
from monai.transforms import MapTransform
from numpy.typing import NDArray

Item = Mapping[Hashable, Any]


def numpy_view(img: NdarrayOrTensor) -> NDArray[Any]:
    """An image's values, with the strides that it has. MONAI's ``convert_to_numpy`` would make a contiguous copy."""
    return img.detach().as_subclass(torch.Tensor).cpu().numpy() if isinstance(img, torch.Tensor) else np.asarray(img)


def to_array(img: NdarrayOrTensor) -> NDArray[Any]:
    """A view of a channel-first 2D image as (rows, columns, channels)."""
    if img.ndim != 3:
        raise ValueError(
            f"Expected a 2D image of shape (C, X, Y), got {tuple(img.shape)}. Use EnsureFundusLayout first."
        )
    return numpy_view(img).T


def to_image(array: NDArray[Any], like: NdarrayOrTensor) -> torch.Tensor:
    """A view of a (rows, columns[, channels]) array as a (C, X, Y) tensor, with the device and metadata of ``like``.

    Only the strides change, so a photograph that passes through several transforms is never transposed in memory.
    """
    is_shareable = array.flags.writeable and min(array.strides) >= 0
    tensor = torch.from_numpy(np.atleast_3d(array if is_shareable else array.copy()).T)
    if isinstance(like, torch.Tensor):
        tensor = tensor.to(like.device)
    if not get_track_meta():
        return tensor
    image = MetaTensor(tensor)
    return image.copy_meta_from(like) if isinstance(like, MetaTensor) else image


def source_of(img: NdarrayOrTensor, otherwise: str = "the image") -> str:
    """The file that an image came from, for messages."""
    return str(getattr(img, "meta", {}).get("filename_or_obj", otherwise))


class EachKey(MapTransform):
    """A dictionary transform that applies its array twin to each key."""

    def __init__(self, keys: KeysCollection, twin: Callable[[Any], Any], allow_missing_keys: bool) -> None:
        super().__init__(keys, allow_missing_keys)
        self.twin = twin

    def __call__(self, data: Item) -> dict[Hashable, Any]:
        return {**data, **{key: self.twin(data[key]) for key in self.key_iterator(data)}}
