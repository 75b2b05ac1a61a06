"""What a bundle does to a photograph before and after its network. Every interface goes through here."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.errors import NoRetinaError, StrPath, VesselError
from monai_vessel.imaging import intensity
from monai_vessel.imaging.findings import Findings, Probabilities, Probability
from monai_vessel.imaging.fov import diameter_of, find_fov
from monai_vessel.imaging.frame import Frame
from monai_vessel.imaging.landmarks import one_convex_region
from monai_vessel.imaging.points import draw_dot, most_probable_point
from monai_vessel.imaging.scale import automatic_scale
from monai_vessel.imaging.tiling import Predictor, predict_tiled, with_flips
from monai_vessel.imaging.trees import whole_trees
from monai_vessel.imaging.vessel_classes import classified
from monai_vessel.structures import (
    STRUCTURES,
    VESSEL,
    VESSEL_CLASSES,
    Mask,
    Masks,
    checked_names,
    implied_by,
    with_vessels,
)

MAX_DIAMETER = 4096
DEFAULT_MODEL = "general"
_FOOT = 0.02  # the probability down to which a point's peak places it
_CLIP = 2.0


class Prepared(NamedTuple):
    """A photograph as a network sees it.

    Args:
        picture: the network's input, (rows, columns[, channels]) on the working grid, and 0 outside the FOV.
        fov: the field of view on the working grid.
        frame: the way back to the photograph's grid.
    """

    picture: NDArray[np.float32]
    fov: Mask
    frame: Frame


def channels_of(outputs: NDArray[Any], structures: tuple[str, ...]) -> NDArray[Any]:
    """A network's (channels, ...) outputs without the background's channel, which it may have for one structure."""
    if len(outputs) != len(structures) and (len(outputs), len(structures)) != (2, 1):
        expected = ", ".join(structures) + f", or background and {structures[0]}" * (len(structures) == 1)
        raise VesselError(f"The network has {len(outputs)} outputs. Expected {expected}.")
    return outputs[-len(structures) :]


def _within(mask: Mask, make: Callable[[], Probability]) -> Probability:
    return make() * mask


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    """What a bundle does before and after its network: the content of its ``configs/pipeline.json``.

    Args:
        diameter: pixels across the field of view (FOV) on the working grid, which the network sees.
        side_step: that grid's sides are multiples of this, so that a hair's change of the FOV leaves the grid as it is.
        scale: multiplies ``diameter``. None estimates it for crops and wide fields, and is 1 otherwise.
        channel: ``green`` or ``luminance`` for one grey channel; ``colour`` for the local contrast of all three; or
            ``log_colour`` for their logarithms, which keep the disc and the macula.
        clahe_clip: CLAHE's clip limit for a grey channel. None leaves CLAHE out, as the colour channels do.
        clahe_grid: CLAHE's number of regions along each side.
        gamma: applied to a grey channel after CLAHE.
        chroma_blur: for ``colour``, the sigma, in working pixels, below which only the luminance's detail counts.
        tile: the side of the network's input, in pixels.
        overlap: the least share of a tile's side that its neighbour covers too.
        flips: whether to average over the four mirror images of each tile.
        threshold: the least probability that counts as a structure: one for all outputs, or one for each by name.
            An output that is not named has 0.5.
        wall: None makes the vessels' mask the pixels that reach the threshold. With a number, the threshold only says
            where there is a vessel, and its walls lie at this share of its probability. Pieces are then joined across
            faint gaps, and specks are dropped.
        axis_order: ``xy``. The network sees width first, as MONAI loads pictures.
        outputs: the structure of each of the network's output channels.
        inputs: the structures whose masks follow the photograph's channels in the network's input.
        input_model: the bundle that gives those masks, unless an earlier one has: a name, or a folder's full path.
        constrained: whether masks follow the rules of anatomy, and not just their thresholds. Arteries and veins then
            divide the input's vessels between them, and an area is one convex region or absent.

    >>> Pipeline(outputs=("artery", "vein"), threshold={"vein": 0.4}).thresholds
    {'artery': 0.5, 'vein': 0.4}
    """

    diameter: int = 640
    side_step: int = 1
    scale: float | None = None
    channel: intensity.Channel | Literal["colour", "log_colour"] = "green"
    clahe_clip: float | None = _CLIP
    clahe_grid: int = 8
    gamma: float = 1.0
    chroma_blur: float = 0.0
    tile: int = 48
    overlap: float = 0.25
    flips: bool = False
    threshold: float | Mapping[str, float] = 0.5
    wall: float | None = None
    axis_order: str = "xy"
    outputs: tuple[str, ...] = (VESSEL,)
    inputs: tuple[str, ...] = ()
    input_model: str = DEFAULT_MODEL
    constrained: bool = False

    def __post_init__(self) -> None:
        if not self._is_grey and self.clahe_clip == _CLIP:
            object.__setattr__(self, "clahe_clip", None)
        for name in ("outputs", "inputs"):
            object.__setattr__(self, name, checked_names(getattr(self, name)))
        if isinstance(self.threshold, Mapping):
            checked_names(self.threshold)
        valid = {
            "diameter": 64 <= self.diameter <= MAX_DIAMETER,
            "side_step": 1 <= self.side_step <= 32,
            "scale": self.scale is None or 64 <= self.scale * self.diameter <= MAX_DIAMETER,
            "channel": self.channel in ("green", "luminance", "colour", "log_colour"),
            "clahe_clip": self.clahe_clip is None or self._is_grey,
            "gamma": self.gamma == 1 or (self.gamma > 0 and self._is_grey),
            "chroma_blur": self.chroma_blur == 0 or (0 < self.chroma_blur <= 8 and self.channel == "colour"),
            "tile": self.tile >= 16,
            "overlap": 0 <= self.overlap <= 0.9,
            "threshold": all(0 < value < 1 for value in self.thresholds.values()),
            "wall": self.wall is None or 0 < self.wall < 1,
            "outputs": bool(self.outputs),
            "axis_order": self.axis_order == "xy",
        }
        for name, is_valid in valid.items():
            if not is_valid:
                raise VesselError(f"The pipeline's {name} cannot be {getattr(self, name)!r}.")

    @classmethod
    def load(cls, path: StrPath, **changes: Any) -> "Pipeline":
        """Read a ``pipeline.json``.

        Args:
            path: the file.
            **changes: values that replace the file's.
        """
        try:
            return cls(**json.loads(Path(path).read_bytes()) | changes)
        except (OSError, json.JSONDecodeError, TypeError) as error:
            raise VesselError(f"Cannot use the pipeline {path}: {error}") from error

    @property
    def _is_grey(self) -> bool:
        return self.channel in ("green", "luminance")

    @property
    def classifies(self) -> bool:
        """Whether its arteries and veins are a division of the vessels' mask that it is given."""
        return self.constrained and VESSEL in self.inputs and set(VESSEL_CLASSES) <= set(self.outputs)

    @property
    def channels(self) -> int:
        """How many channels the network takes."""
        return (1 if self._is_grey else 3) + len(self.inputs)

    @property
    def structures(self) -> tuple[str, ...]:
        """What the network finds. Those are its outputs, and the vessels if arteries and veins are among those."""
        return implied_by(self.outputs)

    @property
    def thresholds(self) -> dict[str, float]:
        """The threshold of each output."""
        given = self.threshold
        return {name: given.get(name, 0.5) if isinstance(given, Mapping) else given for name in self.outputs}

    def calibrated(self, best: float | Mapping[str, float]) -> "Pipeline":
        """The pipeline with the thresholds that gave the best F1, for the outputs whose outline a threshold places.

        With a ``wall``, the vessels' best threshold becomes that.

        Args:
            best: as for ``threshold``.
        """
        tuned = replace(self, threshold=best).thresholds
        has_wall = self.wall is not None and VESSEL in tuned
        points = [name for name in tuned if STRUCTURES[name].shape == "point"]
        kept = [VESSEL] * has_wall + [*VESSEL_CLASSES] * self.classifies + points * self.constrained
        if kept:
            own = {name: self.thresholds[name] for name in kept}
            best = {**best, **own} if isinstance(best, Mapping) else own[kept[0]]
        return replace(self, threshold=best, wall=tuned[VESSEL] if has_wall else self.wall)

    def to_json(self) -> str:
        """The text of a ``pipeline.json``. Entries that a plain vessel model does not use are left out."""
        fields = asdict(self)
        for name in ("side_step", "chroma_blur", "wall", "outputs", "inputs", "input_model", "constrained"):
            if fields[name] == getattr(Pipeline, name):
                del fields[name]
        return json.dumps(fields, indent=4) + "\n"

    def prepare(
        self,
        photograph: NDArray[np.uint8],
        angle_of_view: float | None = None,
        *,
        fov: Mask | None = None,
        masks: Masks | None = None,
    ) -> Prepared:
        """Crop a photograph to its FOV, rescale it and enhance it.

        Args:
            photograph: 8-bit RGB, (rows, columns, 3).
            angle_of_view: in degrees, for the automatic scale.
            fov: the photograph's FOV, if it has been found already.
            masks: those of ``inputs``, on the photograph's grid.
        """
        masks = masks or {}
        if missing := [name for name in self.inputs if name not in masks]:
            raise VesselError(f"The network takes the mask of '{missing[0]}' as an input, and was given none.")
        found = find_fov(photograph) if fov is None else fov
        frame = Frame.around(found, self.diameter, self.side_step)
        if (scale := self.scale or automatic_scale(photograph, frame, angle_of_view)) != 1:
            frame = Frame.around(found, min(max(round(self.diameter * scale), 64), MAX_DIAMETER), self.side_step)
        # The outermost pixels blend retina and surround, and the surround may have any colour.
        inner = cv2.erode((frame.apply(found) > 0.99).view(np.uint8), np.ones((3, 3)), borderValue=0).view(np.bool_)
        if not inner.any():
            raise NoRetinaError("the field of view is a mere line")
        picture = self.enhance(frame.apply(photograph), inner)
        further = [frame.apply(masks[name]) * inner for name in self.inputs]
        return Prepared(np.dstack([picture, *further]) if further else picture, inner, frame)

    def logits(self, picture: NDArray[np.float32], predict: Predictor, pixels_at_once: int) -> NDArray[np.float32]:
        """Run a network over a prepared picture, tile by tile, and return its (channels, X, Y) logits.

        For one structure, a network may give two channels: background and structure. They come back as 0 and their
        difference, which leaves their softmax as it is, and makes it the sigmoid of the last channel.

        Args:
            picture: (channels, X, Y).
            predict: the network, as a function from a batch of tiles to their logits.
            pixels_at_once: about how many pixels a batch holds.
        """

        def relative(tiles: NDArray[np.float32]) -> NDArray[np.float32]:
            outputs = predict(tiles)
            return outputs - outputs[:, :1] if (outputs.shape[1], len(self.outputs)) == (2, 1) else outputs

        batch_size = max(pixels_at_once // self.tile**2, 1)
        return predict_tiled(
            picture, with_flips(relative) if self.flips else relative, self.tile, self.overlap, batch_size
        )

    def _mask(self, name: str, probability: Probability, frame: Frame) -> Mask:
        shape, threshold = STRUCTURES[name].shape, self.thresholds[name]
        if shape == "point":
            if not self.constrained:
                point = most_probable_point(frame.restore(probability), threshold)
            elif point := most_probable_point(probability, threshold, _FOOT):
                point = frame.locate(*point)
            return draw_dot(point, frame.shape, diameter_of(frame.outline))
        if shape == "area" and self.constrained:
            return one_convex_region(probability, frame, threshold)
        if name == VESSEL and self.wall:
            return whole_trees(probability, frame, threshold, self.wall)
        return frame.restore(probability) >= threshold

    def decode(self, logits: NDArray[np.float32], frame: Frame, masks: Masks | None = None) -> Findings:
        """Apply the sigmoid, go back to the photograph's grid, and make the masks.

        Args:
            logits: (channels, X, Y), as :meth:`logits` gives them.
            frame: as :meth:`prepare` gave it.
            masks: as :meth:`prepare` took them.
        """
        planes = zip(self.outputs, channels_of(logits, self.outputs), strict=True)
        working = {name: np.ascontiguousarray(0.5 + 0.5 * np.tanh(plane.T / 2)) for name, plane in planes}
        makers = {name: partial(frame.restore, probability) for name, probability in working.items()}
        found: dict[str, Mask] = {}
        if self.classifies:
            vessels = (masks or {})[VESSEL]
            found = classified(working, vessels, frame, self.thresholds)
            makers |= {name: partial(_within, vessels, makers[name]) for name in VESSEL_CLASSES}
        found |= {name: self._mask(name, working[name], frame) for name in self.outputs if name not in found}
        return Findings(with_vessels(found), Probabilities(makers))

    def enhance(self, photograph: NDArray[np.uint8], fov: NDArray[np.bool_]) -> NDArray[np.float32]:
        """All three colours; or one channel, at a fixed exposure, equalised, and standardised inside the FOV.

        Args:
            photograph: 8-bit RGB on the working grid.
            fov: its field of view.
        """
        if self.channel == "colour":
            return intensity.local_contrast(photograph, fov, self.diameter / 30, self.chroma_blur)
        if self.channel == "log_colour":
            return intensity.log_colour(photograph, fov)
        grey = intensity.to_grey(photograph, self.channel)
        middle, highlights = np.maximum(np.percentile(grey[fov], [50, 99.9]), 1).tolist()
        grey = np.minimum(grey * min(100 / middle, 255 / highlights), 255) * fov  # without burning out the optic disc
        if self.clahe_clip is not None:
            grey = intensity.clahe(np.rint(grey).astype(np.uint8), self.clahe_clip, self.clahe_grid).astype(np.float32)
        if self.gamma != 1:
            grey = intensity.adjust_gamma(grey, self.gamma)
        inside = grey[fov]
        return ((grey - inside.mean()) / max(float(inside.std()), 1.0) * fov).astype(np.float32)
