"""Segment one photograph from Python."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monai_vessel.errors import StrPath, VesselError, named_errors
from monai_vessel.formats import dicom_kinds, read_photograph
from monai_vessel.formats.read import as_photograph
from monai_vessel.imaging import Frame, find_fov
from monai_vessel.imaging.findings import Probabilities
from monai_vessel.imaging.landmarks import Eye, eye_of
from monai_vessel.imaging.overlay import draw_overlay
from monai_vessel.imaging.pipeline import DEFAULT_MODEL
from monai_vessel.imaging.points import Point, centre_of
from monai_vessel.imaging.retina import can_be_retina
from monai_vessel.inference.backends import load_predictor
from monai_vessel.inference.bundle import Bundle, bundles_to_run, structures_of
from monai_vessel.structures import STRUCTURES, VESSEL, VESSEL_CLASSES, Mask, with_vessels
from monai_vessel.threads import in_threads


@dataclass(frozen=True, eq=False)
class Segmentation:
    """What a :class:`Segmenter` found. Every array is (rows, columns), on the photograph as a viewer shows it.

    Args:
        masks: the mask of each structure, by name. A point's mask is a dot.
        probabilities: likewise, from 0 to 1.
        fov: the field of view (FOV).
        photograph: the photograph as it was read: 8-bit RGB.
        frame: where the FOV lies, and the grid that the last network saw.
        angle_of_view: in degrees, if it was given or a DICOM file stated it.
        stated_eye: ``left`` or ``right``, if a DICOM file stated it.
    """

    masks: dict[str, Mask]
    probabilities: Mapping[str, NDArray[np.float32]]
    fov: Mask
    photograph: NDArray[np.uint8]
    frame: Frame
    angle_of_view: float | None = None
    stated_eye: Eye | None = None

    @property
    def mask(self) -> Mask:
        """All the vessels."""
        return self.masks[VESSEL]

    @property
    def probability(self) -> NDArray[np.float32]:
        """The probability that a pixel is vessel."""
        return self.probabilities[VESSEL]

    @property
    def points(self) -> dict[str, Point | None]:
        """The (x, y) of each point, such as ``fovea``, or None if the photograph does not show it."""
        return {name: centre_of(dot) for name, dot in self.masks.items() if STRUCTURES[name].shape == "point"}

    @property
    def fovea(self) -> Point | None:
        """The fovea's (x, y), or None if the photograph does not show it. It needs ``anatomy=True``."""
        return self.points["fovea"]

    @property
    def eye(self) -> Eye | None:
        """``left`` or ``right``, as a DICOM file states it, or else as the masks show it; or None."""
        return self.stated_eye or eye_of(self.masks)

    @property
    def shows_retina(self) -> bool:
        """False for a picture of something else, whose masks mean nothing."""
        return can_be_retina(self.photograph, self.mask, self.frame)

    @property
    def overlay(self) -> NDArray[np.uint8]:
        """The photograph with the masks and the FOV's outline drawn on it."""
        return draw_overlay(self.photograph, self.masks, self.fov)


def _checked_vessels(vessels: Mask, photograph: NDArray[np.uint8]) -> Mask:
    if np.shape(vessels) != photograph.shape[:2]:
        raise VesselError(f"the mask has the shape {np.shape(vessels)}, and the photograph {photograph.shape[:2]}")
    return np.ascontiguousarray(vessels, np.bool_)


def _thresholds_by_name(given: float | Mapping[str, float] | None, bundles: list[Bundle]) -> Mapping[str, float]:
    outputs = dict.fromkeys(name for bundle in bundles for name in bundle.pipeline.outputs)
    thresholds = dict(given) if isinstance(given, Mapping) else {} if given is None else {VESSEL: given}
    if VESSEL in thresholds and VESSEL not in outputs:
        thresholds = dict.fromkeys(VESSEL_CLASSES, thresholds.pop(VESSEL)) | thresholds
    if unknown := thresholds.keys() - outputs.keys():
        raise VesselError(f"There is a threshold for '{min(unknown)}', but the model finds only: {', '.join(outputs)}.")
    return thresholds


class _Stage:
    """One bundle, with the options applied and its network loaded."""

    def __init__(self, bundle: Bundle, device: str, thresholds: Mapping[str, float], **options: Any) -> None:
        own = bundle.pipeline.thresholds
        if changed := {name: value for name, value in thresholds.items() if name in own}:
            options["threshold"] = own | changed if len(own) > 1 else changed.popitem()[1]
        self.bundle = bundle
        self.pipeline = replace(bundle.pipeline, **{key: value for key, value in options.items() if value is not None})
        self.backend = load_predictor(bundle, device)


def _digest_of(stages: list[_Stage]) -> str:
    recipe = "".join(stage.bundle.digest + stage.pipeline.to_json() for stage in stages)
    return hashlib.sha256(recipe.encode()).hexdigest()


class Segmenter:
    """Trained bundles, ready to be called with photographs. Threads may share one.

    A photograph is read, and its field of view found, once for all bundles. They run in order, and where two find
    the same structure, the later one counts. The default model runs first if no other finds vessels.

    Args:
        model: a shipped bundle's name, a bundle's folder (such as one that training left), or a list of these.
        anatomy: whether to add ``artery_vein`` and ``disc_fovea``, for the structures that ``model`` does not find.
        device: ``auto`` (CUDA if there is one that works), ``cpu``, ``mps``, or any other torch device.
        threshold: replaces what a bundle chose on its validation photographs: a number for the vessels, or numbers
            by structure, such as ``{"disc": 0.4}``.
        scale: how many times larger than usual a network sees a photograph: its angle of view over 45 degrees.
        flips: whether to average over four mirror images, which takes four times as long. None is the bundle's choice.

    Attributes:
        structures: the names of what it finds.
        name: its bundles' names, joined by ``+``.
        bundle: the last of its bundles.
        pipeline: that bundle's :class:`~monai_vessel.imaging.Pipeline`, with the options applied.

    >>> from monai_vessel.data import sample_photograph
    >>> Segmenter()(sample_photograph()).mask.shape
    (1411, 1411)
    """

    def __init__(
        self,
        model: StrPath | Sequence[StrPath] = DEFAULT_MODEL,
        *,
        anatomy: bool = False,
        device: str = "auto",
        threshold: float | Mapping[str, float] | None = None,
        scale: float | None = None,
        flips: bool | None = None,
    ) -> None:
        bundles = bundles_to_run([model] if isinstance(model, str | PathLike) else model, anatomy)
        thresholds = _thresholds_by_name(threshold, bundles)
        self._stages = [_Stage(bundle, str(device), thresholds, scale=scale, flips=flips) for bundle in bundles]
        self.structures = structures_of(bundles)
        self.name = "+".join(bundle.name for bundle in bundles)
        self.bundle, self.pipeline = bundles[-1], self._stages[-1].pipeline

    @cached_property
    def digest(self) -> str:
        """A hash of the models and the options, which changes whenever results would."""
        return _digest_of(self._stages)

    @cached_property
    def makers(self) -> dict[str, tuple[str, str]]:
        """For each structure, the ``name`` and the ``digest`` of the models up to the one that finds it."""
        makers: dict[str, tuple[str, str]] = {}
        for count, stage in enumerate(self._stages, 1):
            maker = "+".join(each.bundle.name for each in self._stages[:count]), _digest_of(self._stages[:count])
            united = () if VESSEL in makers else stage.pipeline.structures
            makers |= dict.fromkeys([*united, *stage.pipeline.outputs], maker)
        return {name: makers.get(name, maker) for name in self.structures}

    def __call__(
        self, source: StrPath | NDArray[Any], angle_of_view: float | None = None, *, vessels: Mask | None = None
    ) -> Segmentation:
        """Segment a photograph.

        Args:
            source: a file, or an array of (rows, columns) grey or (rows, columns, 3) RGB values of any depth.
            angle_of_view: in degrees, for the automatic scale. By default, what a DICOM file states.
            vessels: a mask, such as a corrected one, that replaces the model's. Arteries and veins then divide it.

        Raises:
            VesselError: if it cannot be read, is too large, is blank, or shows two retinas.
        """
        if isinstance(source, str | PathLike):
            with named_errors(source):
                angle = angle_of_view or dicom_kinds.angle_of_view(Path(source))
                result = self(read_photograph(source), angle, vessels=vessels)
            return replace(result, stated_eye=dicom_kinds.laterality(Path(source)))
        photograph = as_photograph(np.asarray(source))
        fov = find_fov(photograph)
        given = {} if vessels is None else {VESSEL: _checked_vessels(vessels, photograph)}
        masks: dict[str, Mask] = dict(given)
        makers: dict[str, Any] = {}
        for stage in self._stages:
            pipeline, inputs = stage.pipeline, with_vessels(masks)
            picture, _, frame = pipeline.prepare(photograph, angle_of_view, fov=fov, masks=inputs)
            found = pipeline.decode(pipeline.logits(np.atleast_3d(picture).T, *stage.backend), frame, inputs)
            masks |= {name: found.masks[name] for name in pipeline.outputs} | given
            makers |= {name: found.probabilities.makers[name] for name in pipeline.outputs}
        del fov, found, inputs  # each holds a mask of the photograph's size
        return Segmentation(with_vessels(masks), Probabilities(makers), frame.fov(), photograph, frame, angle_of_view)

    def map(self, sources: Iterable[StrPath | NDArray[Any]]) -> Iterator[Segmentation]:
        """Segment photographs in their order, a few at a time, which is faster than a loop. Memory stays flat.

        Args:
            sources: files or arrays, as for a call. They are taken as the results are, so there may be any number.

        Raises:
            VesselError: in the place of the first photograph that cannot be used, after the results before it.
        """
        return in_threads(self, sources)
