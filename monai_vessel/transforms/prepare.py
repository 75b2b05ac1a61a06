"""A bundle's whole preprocessing, as one transform."""

from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from monai.config import KeysCollection, NdarrayOrTensor
from monai.data import MetaTensor
from monai.utils import TraceKeys
from numpy.typing import NDArray

from monai_vessel.errors import UnreadableError, cause_of
from monai_vessel.formats.dicom_kinds import angle_of_view
from monai_vessel.formats.read import as_photograph
from monai_vessel.imaging import Pipeline
from monai_vessel.imaging.layout import row_major
from monai_vessel.imaging.pipeline import Prepared
from monai_vessel.structures import VESSEL, Masks
from monai_vessel.transforms.bridge import Item, source_of, to_array
from monai_vessel.transforms.crop import Framing, Framingd, checked_array

InputMasks = Callable[[str, NDArray[np.uint8], float | None], Masks]
"""From a model's name, a photograph and its angle of view to that model's masks."""
_VESSELS = "fundus_vessels"


def masks_to_classify(image: MetaTensor, shape: tuple[int, int]) -> Masks:
    """The vessels, on a photograph of that shape, that :class:`PrepareFundus` gave a network to classify, if any."""
    for operation in image.applied_operations:
        if packed := operation.get(TraceKeys.EXTRA_INFO, {}).get(_VESSELS):
            bits = np.unpackbits(np.frombuffer(packed, np.uint8), count=shape[0] * shape[1])
            return {VESSEL: bits.reshape(shape).view(np.bool_)}
    return {}


class PrepareFundus(Framing):
    """Make a network's input from a (C, X, Y) photograph, exactly as ``Segmenter`` does.

    It finds the field of view, crops, rescales and enhances. The inverse undoes the crop and the rescale.

    Args:
        pipeline: how to do so.
        input_masks: for a pipeline with ``inputs``: :func:`~monai_vessel.inference.workflow.input_masks`.

    >>> from monai_vessel.data import synthetic_fundus
    >>> len(PrepareFundus(Pipeline(diameter=64))(synthetic_fundus(0, (96, 128)).photograph.T))
    1
    """

    def __init__(self, pipeline: Pipeline | None = None, *, input_masks: InputMasks | None = None) -> None:
        self.pipeline = pipeline or Pipeline()
        self.input_masks = input_masks

    def _prepare(self, img: NdarrayOrTensor) -> tuple[torch.Tensor, Prepared]:
        pipeline, pixels = self.pipeline, row_major(to_array(img))
        try:
            photograph, angle, masks = as_photograph(pixels), angle_of_view(Path(source_of(img))), None
            if pipeline.inputs and self.input_masks:
                masks = self.input_masks(pipeline.input_model, photograph, angle)
            prepared = pipeline.prepare(photograph, angle, masks=masks)
        except Exception as error:  # whatever one photograph raises is reported under its name
            raise UnreadableError(source_of(img), cause_of(error)) from error
        image = self.framed(prepared.picture, img, prepared.frame)
        if masks and pipeline.classifies and isinstance(image, MetaTensor):  # as bytes, which MONAI never copies
            image.applied_operations[-1][TraceKeys.EXTRA_INFO][_VESSELS] = np.packbits(masks[VESSEL]).tobytes()
        return image, prepared

    def with_labels(self, img: NdarrayOrTensor, labels: Sequence[NdarrayOrTensor]) -> list[torch.Tensor]:
        """The network's input, the field of view, and then each label, all on the working grid.

        Args:
            img: the photograph.
            labels: on its grid. Each becomes the share of a working pixel that it covers, or NaN where it is negative.
        """
        image, (_, fov, frame) = self._prepare(img)
        results = [image, self.framed(fov.astype(np.float32), img, frame, nearest=True)]
        for label in labels:
            planes = (row_major(plane) for plane in checked_array(label, frame).transpose(2, 0, 1))
            shares = [frame.apply(np.where(plane < 0, np.float32("nan"), plane.astype(np.float32))) for plane in planes]
            results.append(self.framed(np.dstack(shares), label, frame))
        return results

    def __call__(self, img: NdarrayOrTensor) -> torch.Tensor:
        return self._prepare(img)[0]


class PrepareFundusd(Framingd):
    """Dictionary form of :class:`PrepareFundus`.

    Args:
        keys: the photograph, and then any labels. A label becomes the share of each working pixel that it covers,
            and NaN where it was negative, which means "not labelled".
        pipeline: how to prepare the photograph.
        fov_key: where to store the field of view on the working grid, if anywhere.
        input_masks: for a pipeline with ``inputs``: :func:`~monai_vessel.inference.workflow.input_masks`.
        allow_missing_keys: whether a key may be missing.
    """

    twin: PrepareFundus

    def __init__(
        self,
        keys: KeysCollection,
        pipeline: Pipeline | None = None,
        *,
        fov_key: str | None = None,
        input_masks: InputMasks | None = None,
        allow_missing_keys: bool = False,
    ) -> None:
        super().__init__(keys, allow_missing_keys)
        self.fov_key = fov_key
        self.twin = PrepareFundus(pipeline, input_masks=input_masks)

    def __call__(self, data: Item) -> dict[Hashable, Any]:
        keys = list(self.key_iterator(data))
        if self.keys[0] not in keys:
            return dict(data)
        image, fov, *labels = self.twin.with_labels(data[keys[0]], [data[key] for key in keys[1:]])
        return {
            **data,
            **dict(zip(keys, [image, *labels], strict=True)),
            **({self.fov_key: fov} if self.fov_key else {}),
        }
