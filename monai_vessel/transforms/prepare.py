"""A bundle's whole preprocessing, as one transform."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from monai.config import KeysCollection, NdarrayOrTensor

from monai_vessel.errors import UnreadableError, cause_of
from monai_vessel.formats.dicom_kinds import angle_of_view
from monai_vessel.formats.read import as_photograph
from monai_vessel.imaging import Pipeline
from monai_vessel.imaging.layout import transposed
from monai_vessel.imaging.pipeline import Prepared
from monai_vessel.transforms.bridge import Item, source_of, to_array
from monai_vessel.transforms.crop import Framing, Framingd


class PrepareFundus(Framing):
    """Make a network's input from a (C, X, Y) photograph, exactly as ``Segmenter`` does.

    It finds the FOV, crops, rescales and enhances as ``pipeline`` says. The inverse undoes the crop and the rescale.

    >>> from monai_vessel.data import synthetic_fundus
    >>> len(PrepareFundus(Pipeline(diameter=64))(synthetic_fundus(0, (96, 128)).photograph.T))
    1
    """

    def __init__(self, pipeline: Pipeline | None = None) -> None:
        self.pipeline = pipeline or Pipeline()

    def prepare(self, img: NdarrayOrTensor) -> Prepared:
        pixels = to_array(img)
        if pixels.dtype == np.uint8 and pixels.shape[2] == 3:  # NumPy takes several times as long to reorder it
            pixels = transposed(cv2.merge(list(pixels.T)))
        try:
            return self.pipeline.prepare(as_photograph(pixels), angle_of_view(Path(source_of(img))))
        except Exception as error:  # whatever one photograph raises is reported under its name
            raise UnreadableError(source_of(img), cause_of(error)) from error

    def __call__(self, img: NdarrayOrTensor) -> torch.Tensor:
        prepared = self.prepare(img)
        return self.framed(prepared.picture, img, prepared.frame)


class PrepareFundusd(Framingd):
    """Dictionary form of :class:`PrepareFundus`.

    The first key is the photograph. The others are labels, which follow it and become the share of each working pixel
    that is vessel. With ``fov_key``, the FOV on the working grid is stored under that name.
    """

    twin: PrepareFundus

    def __init__(
        self,
        keys: KeysCollection,
        pipeline: Pipeline | None = None,
        *,
        fov_key: str | None = None,
        allow_missing_keys: bool = False,
    ) -> None:
        super().__init__(keys, allow_missing_keys)
        self.fov_key = fov_key
        self.twin = PrepareFundus(pipeline)

    def __call__(self, data: Item) -> dict[Hashable, Any]:
        item, keys = dict(data), list(self.key_iterator(data))
        if self.keys[0] not in keys:
            return item
        photograph = data[keys[0]]
        picture, fov, frame = self.twin.prepare(photograph)
        item[keys[0]] = self.twin.framed(picture, photograph, frame)
        item |= {key: self.twin.reframe(data[key], frame) for key in keys[1:]}
        if self.fov_key:
            item[self.fov_key] = self.twin.framed(fov.astype(np.float32), photograph, frame, nearest=True)
        return item
