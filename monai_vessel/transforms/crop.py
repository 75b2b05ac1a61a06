"""Crop to the field of view, and rescale it to a fixed diameter."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from monai.config import KeysCollection, NdarrayOrTensor
from monai.data import MetaTensor, to_affine_nd
from monai.transforms import InvertibleTransform, MapTransform
from monai.utils import TraceKeys, ensure_tuple_rep
from numpy.typing import NDArray

from monai_vessel.formats.read import size_mismatch
from monai_vessel.imaging import Frame
from monai_vessel.transforms.bridge import Item, source_of, to_array, to_image
from monai_vessel.transforms.fov import fov_of

FRAME = "fundus_frame"
"""The key of a frame in an applied operation's extra information."""


def frame_in(operation: Mapping[str, Any]) -> Frame:
    """The frame that an applied operation recorded."""
    fields = operation[TraceKeys.EXTRA_INFO][FRAME]
    shape, box, working_shape = (tuple(fields[name]) for name in ("shape", "box", "working_shape"))
    return Frame(shape, box, working_shape, np.array(fields["outline"]))


def is_nearest(mode: str) -> bool:
    """Check an interpolation mode."""
    if mode not in ("bilinear", "nearest"):
        raise ValueError(f"mode must be 'bilinear' or 'nearest', not {mode!r}.")
    return mode == "nearest"


def checked_array(img: NdarrayOrTensor, frame: Frame) -> NDArray[Any]:
    """:func:`to_array` for an image that has to be of the size of a frame's photograph."""
    if (array := to_array(img)).shape[:2] != frame.shape:
        raise size_mismatch(source_of(img), array.shape, "its photograph", frame.shape)
    return array


def _to_photograph(frame: Frame) -> torch.Tensor:
    """The affine from working (x, y) indices to the photograph's."""
    top, left, rows, columns = frame.box
    x, y = columns / frame.working_shape[1], rows / frame.working_shape[0]
    return torch.tensor([[x, 0, left + (x - 1) / 2], [0, y, top + (y - 1) / 2], [0, 0, 1]], dtype=torch.float64)


class Framing(InvertibleTransform):
    """A transform that moves images into a :class:`~monai_vessel.imaging.Frame`, and can move them back."""

    def framed(self, working: NDArray[Any], img: NdarrayOrTensor, frame: Frame, nearest: bool = False) -> torch.Tensor:
        """``working``, made from ``img``, as a tensor that records the frame."""
        image = to_image(working, img)
        if isinstance(image, MetaTensor):
            record = {FRAME: asdict(frame) | {"outline": frame.outline.tolist()}, "nearest": nearest}
            self.push_transform(image, orig_size=frame.shape[::-1], affine=_to_photograph(frame), extra_info=record)
        return image

    def reframe(self, img: NdarrayOrTensor, frame: Frame, mode: str = "bilinear") -> torch.Tensor:
        """Move an image on the photograph's grid into ``frame``."""
        array, nearest = checked_array(img, frame), is_nearest(mode)
        return self.framed(frame.apply(array.astype(np.float32, order="C"), nearest), img, frame, nearest)

    def inverse(self, data: torch.Tensor) -> torch.Tensor:
        operation = self.pop_transform(data)
        frame = frame_in(operation)
        image = to_image(
            frame.restore(to_array(data).astype(np.float32), operation[TraceKeys.EXTRA_INFO]["nearest"]), data
        )
        if isinstance(image, MetaTensor):
            image.affine = image.affine @ to_affine_nd(len(image.affine) - 1, _to_photograph(frame).inverse())
        return image


class CropToFOV(Framing):
    """Crop to the field of view, and rescale so that the smallest circle around it is ``diameter`` pixels across.

    The inverse returns to the photograph's grid, with zeros outside the FOV.

    Args:
        diameter: in pixels.
        mode: ``bilinear`` (by area when shrinking), or ``nearest``.

    >>> from monai_vessel.data import synthetic_fundus
    >>> crop = CropToFOV(64)
    >>> crop.inverse(crop(synthetic_fundus(0, (96, 128)).photograph.T)).shape
    torch.Size([3, 128, 96])
    """

    def __init__(self, diameter: int = 640, *, mode: str = "bilinear") -> None:
        self.diameter = diameter
        self.mode = mode

    def frame(self, img: NdarrayOrTensor, fov: NdarrayOrTensor | None = None) -> Frame:
        """The crop and the rescale for a photograph.

        Args:
            img: the (C, X, Y) photograph.
            fov: its field of view. None finds it in ``img``.
        """
        return Frame.around(fov_of(img, fov), self.diameter)

    def __call__(self, img: NdarrayOrTensor, fov: NdarrayOrTensor | None = None) -> torch.Tensor:
        return self.reframe(img, self.frame(img, fov), self.mode)


class Framingd(MapTransform, InvertibleTransform):
    """The inverse that the dictionary forms of :class:`Framing` transforms share."""

    twin: Framing

    def inverse(self, data: Item) -> dict[Hashable, Any]:
        return {**data, **{key: self.twin.inverse(data[key]) for key in self.key_iterator(data)}}


class CropToFOVd(Framingd):
    """Dictionary form of :class:`CropToFOV`. All keys get the same crop and rescale.

    Args:
        keys: the items to transform.
        diameter: in pixels.
        fov_key: the mask to crop to. If the item has none, the field of view is found in the first key.
        mode: ``bilinear`` or ``nearest``, which keeps a label binary. There may be one for each key.
        allow_missing_keys: whether a key may be missing.
    """

    twin: CropToFOV

    def __init__(
        self,
        keys: KeysCollection,
        diameter: int = 640,
        *,
        fov_key: str | None = "fov",
        mode: str | Sequence[str] = "bilinear",
        allow_missing_keys: bool = False,
    ) -> None:
        super().__init__(keys, allow_missing_keys)
        self.fov_key = fov_key
        self.mode = ensure_tuple_rep(mode, len(self.keys))
        self.twin = CropToFOV(diameter)

    def __call__(self, data: Item) -> dict[Hashable, Any]:
        item, frame = dict(data), None
        for key, mode in self.key_iterator(item, self.mode):
            frame = frame or self.twin.frame(data[key], data.get(self.fov_key))
            item[key] = self.twin.reframe(data[key], frame, mode)
        return item
