"""What a bundle does to a photograph before and after its network. Every interface goes through here."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.errors import VesselError
from monai_vessel.imaging import intensity
from monai_vessel.imaging.decode import StrPath
from monai_vessel.imaging.fov import find_fov
from monai_vessel.imaging.frame import Frame


class Prepared(NamedTuple):
    picture: NDArray[np.float32]
    """The network's input, (rows, columns) on the working grid, and 0 outside the FOV."""
    fov: NDArray[np.bool_]
    """The FOV on the working grid."""
    frame: Frame


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    """The content of a bundle's ``configs/pipeline.json``."""

    diameter: int = 640
    """Pixels across the FOV on the working grid."""
    channel: intensity.Channel = "green"
    clahe_clip: float | None = 2.0
    clahe_grid: int = 8
    gamma: float = 1.0
    tile: int = 48
    overlap: float = 0.25
    threshold: float = 0.5
    """The least probability that counts as vessel."""
    axis_order: str = "xy"
    """The network sees width first, as MONAI loads pictures."""

    def __post_init__(self) -> None:
        valid = {
            "diameter": 64 <= self.diameter <= 4096,
            "channel": self.channel in ("green", "luminance"),
            "gamma": self.gamma > 0,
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

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=4) + "\n"

    def prepare(self, photograph: NDArray[np.uint8]) -> Prepared:
        """Find the FOV, crop and rescale to it, and enhance."""
        found = find_fov(photograph)
        frame = Frame.around(found, self.diameter)
        # The outermost pixels blend retina and surround, and the surround may have any colour.
        fov = cv2.erode((frame.apply(found) > 0.99).view(np.uint8), np.ones((3, 3)), borderValue=0).view(np.bool_)
        if not fov.any():
            raise VesselError("no retina found: the field of view is a mere line")
        return Prepared(self.enhance(frame.apply(photograph), fov), fov, frame)

    def enhance(self, photograph: NDArray[np.uint8], fov: NDArray[np.bool_]) -> NDArray[np.float32]:
        """One channel, at a fixed exposure, equalised, and then of mean 0 and variance 1 inside the FOV."""
        grey = intensity.to_grey(photograph, self.channel)
        middle, highlights = np.maximum(np.percentile(grey[fov], [50, 99.9]), 1).tolist()
        grey = np.minimum(grey * min(100 / middle, 255 / highlights), 255) * fov  # without burning out the optic disc
        if self.clahe_clip is not None:
            grey = intensity.clahe(np.rint(grey).astype(np.uint8), self.clahe_clip, self.clahe_grid).astype(np.float32)
        if self.gamma != 1:
            grey = intensity.adjust_gamma(grey, self.gamma)
        inside = grey[fov]
        return ((grey - inside.mean()) / max(float(inside.std()), 1.0) * fov).astype(np.float32)
