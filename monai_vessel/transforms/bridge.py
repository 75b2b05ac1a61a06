"""Between MONAI's (channels, X, Y) tensors and the (rows, columns, channels) arrays of ``imaging``."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import cv2
import numpy as np
import torch
from monai.config import KeysCollection, NdarrayOrTensor
from monai.data import MetaTensor, get_track_meta
from monai.transforms import MapTransform
from monai.utils import convert_to_numpy
from numpy.typing import NDArray

Item = Mapping[Hashable, Any]


def to_array(img: NdarrayOrTensor) -> NDArray[Any]:
    """A view of a channel-first 2D image as (rows, columns, channels)."""
    if img.ndim != 3:
        raise ValueError(
            f"Expected a 2D image of shape (C, X, Y), got {tuple(img.shape)}. Use EnsureFundusLayout first."
        )
    return np.asarray(convert_to_numpy(img)).T


def to_image(array: NDArray[Any], like: NdarrayOrTensor) -> torch.Tensor:
    """A (rows, columns[, channels]) array as a (C, X, Y) tensor, on the device of ``like`` and with its metadata."""
    array = np.atleast_3d(array)
    if array.shape[2] == 1 and array.dtype == np.float32 and array.flags.c_contiguous:  # NumPy is slow to turn a map
        tensor = torch.from_numpy(cv2.transpose(array)[None])
    else:
        tensor = torch.from_numpy(np.array(array.T, order="C"))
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
