"""Segment one photograph from Python."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monai_vessel.errors import StrPath, named_errors
from monai_vessel.formats import dicom_kinds, read_photograph
from monai_vessel.formats.read import as_photograph
from monai_vessel.imaging import Frame
from monai_vessel.imaging.overlay import draw_overlay
from monai_vessel.imaging.pipeline import vessel_channel
from monai_vessel.imaging.retina import can_be_retina
from monai_vessel.imaging.tiling import Predictor
from monai_vessel.inference.backends import load_predictor
from monai_vessel.inference.bundle import DEFAULT_MODEL, Bundle


@dataclass(frozen=True, eq=False)
class Segmentation:
    """A result. Every array is (rows, columns) on the grid of the photograph as a viewer shows it."""

    mask: NDArray[np.bool_]
    probability: NDArray[np.float32]
    fov: NDArray[np.bool_]
    photograph: NDArray[np.uint8]
    """The photograph as it was read: 8-bit RGB."""
    frame: Frame
    """Where the FOV lies, and the grid that the network saw."""
    angle_of_view: float | None = None

    @property
    def shows_retina(self) -> bool:
        """False for a picture of something else, whose mask means nothing."""
        return can_be_retina(self.photograph, self.mask, self.frame)

    @property
    def overlay(self) -> NDArray[np.uint8]:
        """The photograph with the mask and the FOV's outline drawn on it."""
        return draw_overlay(self.photograph, self.mask, self.fov)


class Segmenter:
    """A trained bundle, ready to be called with photographs. Threads may share one.

    Args:
        model: a shipped bundle's name, or a bundle's folder, such as one that training left.
        device: ``auto`` (CUDA if there is one that works), ``cpu``, ``mps``, or any other torch device.
        threshold: replaces the threshold that the bundle chose on its validation photographs.
        scale: how many times larger than usual the network sees a photograph: its angle of view over 45 degrees.
        flips: whether to average over four mirror images, which takes four times as long. None is the bundle's choice.

    >>> from monai_vessel.data import sample_photograph
    >>> Segmenter()(sample_photograph()).mask.shape
    (1411, 1411)
    """

    def __init__(
        self,
        model: StrPath = DEFAULT_MODEL,
        *,
        device: str = "auto",
        threshold: float | None = None,
        scale: float | None = None,
        flips: bool | None = None,
    ) -> None:
        self.bundle = Bundle(model)
        options: dict[str, Any] = {"threshold": threshold, "scale": scale, "flips": flips}
        self.pipeline = replace(self.bundle.pipeline, **{k: value for k, value in options.items() if value is not None})
        self._backend: tuple[Predictor, int] = load_predictor(self.bundle, str(device))

    @cached_property
    def digest(self) -> str:
        """A hash of the model and the options, which changes whenever results would."""
        return hashlib.sha256((self.bundle.digest + self.pipeline.to_json()).encode()).hexdigest()

    def __call__(self, source: StrPath | NDArray[Any], angle_of_view: float | None = None) -> Segmentation:
        """Segment a photograph.

        Args:
            source: a file, or an array of (rows, columns) grey or (rows, columns, 3) RGB values of any depth.
            angle_of_view: in degrees, for the automatic scale. By default, what a DICOM file states.

        Raises:
            VesselError: if it cannot be read, is too large, is blank, or shows two retinas.
        """
        if isinstance(source, str | PathLike):
            with named_errors(source):
                return self(read_photograph(source), angle_of_view or dicom_kinds.angle_of_view(Path(source)))
        photograph = as_photograph(np.asarray(source))
        picture, _, frame = self.pipeline.prepare(photograph, angle_of_view)
        logits = vessel_channel(self.pipeline.logits(np.atleast_3d(picture).T, *self._backend)).T
        probability = frame.restore(np.ascontiguousarray(0.5 + 0.5 * np.tanh(logits / 2)))
        return Segmentation(
            probability >= self.pipeline.threshold, probability, frame.fov(), photograph, frame, angle_of_view
        )
