"""What a bundle does to a photograph before and after its network. Every interface goes through here."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.errors import NoRetinaError, StrPath, VesselError
from monai_vessel.imaging import intensity
from monai_vessel.imaging.fov import find_fov
from monai_vessel.imaging.frame import Frame
from monai_vessel.imaging.scale import automatic_scale
from monai_vessel.imaging.tiling import Predictor, predict_tiled, with_flips

MAX_DIAMETER = 4096
_CLIP = 2.0


class Prepared(NamedTuple):
    picture: NDArray[np.float32]
    """The network's input, (rows, columns) or (rows, columns, 3) on the working grid, and 0 outside the FOV."""
    fov: NDArray[np.bool_]
    """The FOV on the working grid."""
    frame: Frame


def vessel_channel(outputs: NDArray[Any]) -> NDArray[Any]:
    """The vessels' channel of a network's (channels, ...) outputs: the only one, or the second of two."""
    if len(outputs) > 2:
        raise VesselError(f"The network has {len(outputs)} outputs. Expected vessel, or background and vessel.")
    return np.asarray(outputs[-1])


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    """The content of a bundle's ``configs/pipeline.json``."""

    diameter: int = 640
    """Pixels across the FOV on the working grid."""
    scale: float | None = None
    """Multiplies ``diameter``. None is automatic: see :func:`~monai_vessel.imaging.scale.automatic_scale`."""
    channel: intensity.Channel | Literal["colour"] = "green"
    """One grey channel, which the next three settings enhance, or the local contrast of all three colours."""
    clahe_clip: float | None = _CLIP
    """None leaves CLAHE out, as ``colour`` does."""
    clahe_grid: int = 8
    gamma: float = 1.0
    tile: int = 48
    overlap: float = 0.25
    flips: bool = False
    """Whether to average over the four mirror images of each tile."""
    threshold: float = 0.5
    """The least probability that counts as vessel."""
    axis_order: str = "xy"
    """The network sees width first, as MONAI loads pictures."""

    def __post_init__(self) -> None:
        if self.channel == "colour" and self.clahe_clip == _CLIP:
            object.__setattr__(self, "clahe_clip", None)
        valid = {
            "diameter": 64 <= self.diameter <= MAX_DIAMETER,
            "scale": self.scale is None or 64 <= self.scale * self.diameter <= MAX_DIAMETER,
            "channel": self.channel in ("green", "luminance", "colour"),
            "clahe_clip": self.clahe_clip is None or self.channel != "colour",
            "gamma": self.gamma == 1 or (self.gamma > 0 and self.channel != "colour"),
            "tile": self.tile >= 16,
            "overlap": 0 <= self.overlap <= 0.9,
            "threshold": 0 < self.threshold < 1,
            "axis_order": self.axis_order == "xy",
        }
        for name, is_valid in valid.items():
            if not is_valid:
                raise VesselError(f"The pipeline's {name} cannot be {getattr(self, name)!r}.")

    @classmethod
    def load(cls, path: StrPath, **changes: Any) -> "Pipeline":
        """Read a ``pipeline.json``. Keyword arguments replace its values."""
        try:
            return cls(**json.loads(Path(path).read_bytes()) | changes)
        except (OSError, json.JSONDecodeError, TypeError) as error:
            raise VesselError(f"Cannot use the pipeline {path}: {error}") from error

    @property
    def channels(self) -> int:
        """How many channels the network takes."""
        return 3 if self.channel == "colour" else 1

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=4) + "\n"

    def prepare(self, photograph: NDArray[np.uint8], angle_of_view: float | None = None) -> Prepared:
        """Find the FOV, crop and rescale to it, and enhance. The angle of view, in degrees, sets an automatic scale."""
        found = find_fov(photograph)
        frame = Frame.around(found, self.diameter)
        if (scale := self.scale or automatic_scale(photograph, frame, angle_of_view)) != 1:
            frame = Frame.around(found, min(max(round(self.diameter * scale), 64), MAX_DIAMETER))
        # The outermost pixels blend retina and surround, and the surround may have any colour.
        fov = cv2.erode((frame.apply(found) > 0.99).view(np.uint8), np.ones((3, 3)), borderValue=0).view(np.bool_)
        if not fov.any():
            raise NoRetinaError("the field of view is a mere line")
        return Prepared(self.enhance(frame.apply(photograph), fov), fov, frame)

    def logits(self, picture: NDArray[np.float32], predict: Predictor, pixels_at_once: int) -> NDArray[np.float32]:
        """Run a network over a prepared (channels, X, Y) picture, in batches of tiles of about so many pixels.

        Two outputs are background and vessel. They come back as 0 and their difference, which leaves their softmax
        as it is, and makes it the sigmoid of the last channel.
        """

        def relative(tiles: NDArray[np.float32]) -> NDArray[np.float32]:
            outputs = predict(tiles)
            return outputs - outputs[:, :1] if outputs.shape[1] == 2 else outputs

        batch_size = max(pixels_at_once // self.tile**2, 1)
        return predict_tiled(
            picture, with_flips(relative) if self.flips else relative, self.tile, self.overlap, batch_size
        )

    def enhance(self, photograph: NDArray[np.uint8], fov: NDArray[np.bool_]) -> NDArray[np.float32]:
        """The local contrast; or one channel, at a fixed exposure, equalised, and standardised inside the FOV."""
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
