"""What a bundle does to a photograph before and after its network. Every interface goes through here."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.errors import NoRetinaError, StrPath, VesselError
from monai_vessel.imaging import intensity
from monai_vessel.imaging.fov import diameter_of, find_fov
from monai_vessel.imaging.frame import Frame
from monai_vessel.imaging.points import draw_dot, most_probable_point
from monai_vessel.imaging.scale import automatic_scale
from monai_vessel.imaging.tiling import Predictor, predict_tiled, with_flips
from monai_vessel.structures import STRUCTURES, VESSEL, Mask, Masks, checked_names, implied_by, with_vessels

MAX_DIAMETER = 4096
DEFAULT_MODEL = "general"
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


class Findings(NamedTuple):
    """What a network has found, by structure, as (rows, columns) arrays on the photograph's grid.

    Args:
        masks: the pixels of each structure. A point's mask is a dot, and is empty if the point was not found.
        probabilities: from 0 to 1, and 0 outside the field of view.
    """

    masks: dict[str, Mask]
    probabilities: dict[str, NDArray[np.float32]]


def channels_of(outputs: NDArray[Any], structures: tuple[str, ...]) -> NDArray[Any]:
    """A network's (channels, ...) outputs without the background's channel, which it may have for one structure."""
    if len(outputs) != len(structures) and (len(outputs), len(structures)) != (2, 1):
        expected = ", ".join(structures) + f", or background and {structures[0]}" * (len(structures) == 1)
        raise VesselError(f"The network has {len(outputs)} outputs. Expected {expected}.")
    return outputs[-len(structures) :]


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    """What a bundle does before and after its network: the content of its ``configs/pipeline.json``.

    Args:
        diameter: pixels across the field of view (FOV) on the working grid, which the network sees.
        scale: multiplies ``diameter``. None estimates it for crops and wide fields, and is 1 otherwise.
        channel: ``green`` or ``luminance`` for one grey channel, or ``colour`` for the local contrast of all three.
        clahe_clip: CLAHE's clip limit for a grey channel. None leaves CLAHE out, as ``colour`` does.
        clahe_grid: CLAHE's number of regions along each side.
        gamma: applied to a grey channel after CLAHE.
        tile: the side of the network's input, in pixels.
        overlap: the least share of a tile's side that its neighbour covers too.
        flips: whether to average over the four mirror images of each tile.
        threshold: the least probability that counts as a structure: one for all outputs, or one for each by name.
            An output that is not named has 0.5.
        axis_order: ``xy``. The network sees width first, as MONAI loads pictures.
        outputs: the structure of each of the network's output channels.
        inputs: the structures whose masks follow the photograph's channels in the network's input.
        input_model: the bundle that gives those masks, unless an earlier one has: a name, or a folder's full path.

    >>> Pipeline(outputs=("artery", "vein"), threshold={"vein": 0.4}).thresholds
    {'artery': 0.5, 'vein': 0.4}
    """

    diameter: int = 640
    scale: float | None = None
    channel: intensity.Channel | Literal["colour"] = "green"
    clahe_clip: float | None = _CLIP
    clahe_grid: int = 8
    gamma: float = 1.0
    tile: int = 48
    overlap: float = 0.25
    flips: bool = False
    threshold: float | Mapping[str, float] = 0.5
    axis_order: str = "xy"
    outputs: tuple[str, ...] = (VESSEL,)
    inputs: tuple[str, ...] = ()
    input_model: str = DEFAULT_MODEL

    def __post_init__(self) -> None:
        if self.channel == "colour" and self.clahe_clip == _CLIP:
            object.__setattr__(self, "clahe_clip", None)
        for name in ("outputs", "inputs"):
            object.__setattr__(self, name, checked_names(getattr(self, name)))
        if isinstance(self.threshold, Mapping):
            checked_names(self.threshold)
        valid = {
            "diameter": 64 <= self.diameter <= MAX_DIAMETER,
            "scale": self.scale is None or 64 <= self.scale * self.diameter <= MAX_DIAMETER,
            "channel": self.channel in ("green", "luminance", "colour"),
            "clahe_clip": self.clahe_clip is None or self.channel != "colour",
            "gamma": self.gamma == 1 or (self.gamma > 0 and self.channel != "colour"),
            "tile": self.tile >= 16,
            "overlap": 0 <= self.overlap <= 0.9,
            "threshold": all(0 < value < 1 for value in self.thresholds.values()),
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
    def channels(self) -> int:
        """How many channels the network takes."""
        return (3 if self.channel == "colour" else 1) + len(self.inputs)

    @property
    def structures(self) -> tuple[str, ...]:
        """What the network finds. Those are its outputs, and the vessels if arteries and veins are among those."""
        return implied_by(self.outputs)

    @property
    def thresholds(self) -> dict[str, float]:
        """The threshold of each output."""
        given = self.threshold
        return {name: given.get(name, 0.5) if isinstance(given, Mapping) else given for name in self.outputs}

    def to_json(self) -> str:
        """The text of a ``pipeline.json``. That of a plain vessel model does not name its outputs and inputs."""
        fields = asdict(self)
        for name in ("outputs", "inputs", "input_model"):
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
        frame = Frame.around(found, self.diameter)
        if (scale := self.scale or automatic_scale(photograph, frame, angle_of_view)) != 1:
            frame = Frame.around(found, min(max(round(self.diameter * scale), 64), MAX_DIAMETER))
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

    def decode(self, logits: NDArray[np.float32], frame: Frame) -> Findings:
        """Apply the sigmoid, go back to the photograph's grid, and apply the thresholds.

        Args:
            logits: (channels, X, Y), as :meth:`logits` gives them.
            frame: as :meth:`prepare` gave it.
        """
        masks, probabilities = {}, {}
        for (name, threshold), plane in zip(self.thresholds.items(), channels_of(logits, self.outputs), strict=True):
            probabilities[name] = frame.restore(np.ascontiguousarray(0.5 + 0.5 * np.tanh(plane.T / 2)))
            if STRUCTURES[name].shape == "point":
                point = most_probable_point(probabilities[name], threshold)
                masks[name] = draw_dot(point, frame.shape, diameter_of(frame.outline))
            else:
                masks[name] = probabilities[name] >= threshold
        return Findings(with_vessels(masks), with_vessels(probabilities))

    def enhance(self, photograph: NDArray[np.uint8], fov: NDArray[np.bool_]) -> NDArray[np.float32]:
        """The local contrast; or one channel, at a fixed exposure, equalised, and standardised inside the FOV.

        Args:
            photograph: 8-bit RGB on the working grid.
            fov: its field of view.
        """
        if self.channel == "colour":
            return intensity.local_contrast(photograph, fov, self.diameter / 30)
        grey = intensity.to_grey(photograph, self.channel)
        middle, highlights = np.maximum(np.percentile(grey[fov], [50, 99.9]), 1).tolist()
        grey = np.minimum(grey * min(100 / middle, 255 / highlights), 255) * fov  # without burning out the optic disc
        if self.clahe_clip is not None:
            grey = intensity.clahe(np.rint(grey).astype(np.uint8), self.clahe_clip, self.clahe_grid).astype(np.float32)
        if self.gamma != 1:
            grey = intensity.adjust_gamma(grey, self.gamma)
        inside = grey[fov]
        return ((grey - inside.mean()) / max(float(inside.std()), 1.0) * fov).astype(np.float32)
