"""Say when a photograph is too poor for its measurements to be trusted, or shows no retina."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.imaging import Frame
from monai_vessel.imaging.fov import outline_of
from monai_vessel.imaging.scale import is_round
from monai_vessel.morphometry.measures import measure

_DIAMETER = 512
SIGNALS = ("brightness", "vessel_contrast", "sharpness")
FLAGS = {
    "dark": ("brightness", 0.075),
    "washed out": ("vessel_contrast", 0.04),
    "blurred": ("sharpness", 0.34),
    "few vessels": ("length_fov", 6.5),
}
"""Each flag, the column that raises it, and the value below which it does."""


def signals(photograph: NDArray[np.uint8], mask: NDArray[np.bool_], fov: NDArray[np.bool_]) -> dict[str, float]:
    """Each of ``SIGNALS``, as a fraction. They are of the green channel, at one size for every camera."""
    frame = Frame.around(fov, _DIAMETER)
    green, vessels = frame.apply(cv2.extractChannel(photograph, 1)), frame.apply(mask) > 0.5
    inside = frame.apply(fov) > 0.5
    background = cv2.medianBlur(green, 21)
    depth = (background.astype(np.float32) - green) / (background + np.float32(1))
    fine, coarse = (float(cv2.GaussianBlur(depth, (0, 0), s)[vessels].sum()) for s in (0.5, 2.5))
    return {
        "brightness": float(np.median(green[inside])) / 255 if inside.any() else 0.0,
        "vessel_contrast": float(np.percentile(depth[vessels], 75)) if vessels.any() else 0.0,
        "sharpness": 1 - coarse / fine if fine > 0 else 0.0,
    }


def _shows_retina(values: dict[str, Any], mask: NDArray[np.bool_], fov: NDArray[np.bool_]) -> bool:
    """Whether there are vessels; and, without a camera's round FOV to vouch for them, whether they are faint trees."""
    if values["length_fov"] < 2.5:
        return False
    if is_round(outline_of(fov)):
        return True
    areas = cv2.connectedComponentsWithStats(np.ascontiguousarray(mask).view(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    are_lines = values["sharpness"] < 0.9  # a blur leaves some of a line's darkness, and none of an edge's
    return bool(are_lines and values["vessel_contrast"] < 0.35 and areas.max() > 0.2 * areas.sum())


def assess(
    photograph: NDArray[np.uint8],
    mask: NDArray[np.bool_],
    fov: NDArray[np.bool_],
    mm_per_px: float | None = None,
) -> dict[str, Any]:
    """A ``status`` and a ``message`` for a segmentation and, if it shows a retina, its measurements and signals."""
    values = measure(mask, fov, mm_per_px).summary | signals(photograph, mask, fov)
    if not _shows_retina(values, mask, fov):
        return {"status": "no retina", "message": "no retina found: there is no tree of vessels to measure"}
    flags = [flag for flag, (column, least) in FLAGS.items() if values[column] < least]
    return values | {"status": "flagged" if flags else "ok", "message": ", ".join(flags)}
