"""A bundle's whole postprocessing, as one transform."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import torch
from monai.config import KeysCollection, NdarrayOrTensor
from monai.data import MetaTensor
from monai.transforms import MapTransform, Transform

from monai_vessel.imaging import Findings, Pipeline
from monai_vessel.structures import label_map
from monai_vessel.transforms.bridge import Item, to_array
from monai_vessel.transforms.prepare import masks_to_classify
from monai_vessel.transforms.restore import frame_of, on_photograph, with_fov

FINDINGS = "{}_findings"
"""The key under which :class:`DecodeLogitsd` stores the :class:`~monai_vessel.imaging.Findings` of another key."""


class DecodeLogits(Transform):
    """From (C, X, Y) logits to a result on the photograph's grid, exactly as ``Segmenter`` does.

    It applies the sigmoid, undoes the crop and the rescale that ``image`` went through, and applies the thresholds.
    The result is a (1, X, Y) label map, in which vessel is 1. Other structures have the ``value`` of their row in
    :data:`~monai_vessel.structures.STRUCTURES`, and a crossing of artery and vein has 4.

    Args:
        pipeline: names the outputs, and has their thresholds.
        probabilities: whether to give each output's probability instead of the label map.

    >>> from monai_vessel.data import synthetic_fundus
    >>> from monai_vessel.transforms import PrepareFundus
    >>> image = PrepareFundus(Pipeline(diameter=64))(synthetic_fundus(0, (96, 128)).photograph.T)
    >>> DecodeLogits()(-image, image).shape
    torch.Size([1, 128, 96])
    """

    def __init__(self, pipeline: Pipeline | None = None, *, probabilities: bool = False) -> None:
        self.pipeline = pipeline or Pipeline()
        self.probabilities = probabilities

    def with_findings(self, logits: NdarrayOrTensor, image: MetaTensor) -> tuple[torch.Tensor, Findings]:
        """The result, and each structure's mask and probability.

        Args:
            logits: the network's output.
            image: its input, from :class:`PrepareFundus`.
        """
        frame, values = frame_of(image), to_array(logits).T.astype(np.float32, copy=False)
        found = self.pipeline.decode(values, frame, masks_to_classify(image, frame.shape))
        if not self.probabilities:
            return on_photograph(label_map(found.masks), image), found
        planes = [found.probabilities[name] for name in self.pipeline.outputs]
        return on_photograph(np.stack(planes).transpose(1, 2, 0) if planes[1:] else planes[0], image), found

    def __call__(self, logits: NdarrayOrTensor, image: MetaTensor) -> torch.Tensor:  # type: ignore[override]
        return self.with_findings(logits, image)[0]


class DecodeLogitsd(MapTransform):
    """Dictionary form of :class:`DecodeLogits`.

    A label map cannot show overlapping structures, so it also adds ``KEY_findings``: a
    :class:`~monai_vessel.imaging.Findings`, which the bundles' saver and metrics read.

    Args:
        keys: the logits.
        pipeline: names the outputs, and has their thresholds.
        probabilities: whether to give each output's probability instead of the label map.
        image_key: the prepared photograph that the logits were made from.
        fov_key: where to store the field of view, unless the item has one there already.
        allow_missing_keys: whether a key may be missing.
    """

    def __init__(
        self,
        keys: KeysCollection,
        pipeline: Pipeline | None = None,
        *,
        probabilities: bool = False,
        image_key: str = "image",
        fov_key: str | None = None,
        allow_missing_keys: bool = False,
    ) -> None:
        super().__init__(keys, allow_missing_keys)
        self.image_key = image_key
        self.fov_key = fov_key
        self.twin = DecodeLogits(pipeline, probabilities=probabilities)

    def __call__(self, data: Item) -> dict[Hashable, Any]:
        item = dict(data)
        for key in self.key_iterator(data):
            item[key], item[FINDINGS.format(key)] = self.twin.with_findings(data[key], data[self.image_key])
        return with_fov(item, self.fov_key, data[self.image_key])
