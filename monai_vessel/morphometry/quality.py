"""Say when a photograph is too poor for its measurements to be trusted, or shows no retina."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.imaging import Frame

_DIAMETER = 512
_LEAST_DENSITY = 0.008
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


def has_vessels(density: float) -> bool:
    """Whether enough of a FOV is vessel for there to be anything to measure."""
    return bool(density >= _LEAST_DENSITY)


def verdict(values: dict[str, Any] | None, is_retina: bool = True) -> dict[str, Any]:
    """A ``status`` and a ``message`` for a segmentation and, if it shows a retina, its values.

    Args:
        values: its measurements, its signals, and any ``message`` so far. None if it was not measured.
        is_retina: whether the picture passed :func:`~monai_vessel.imaging.retina.can_be_retina`.
    """
    if not is_retina:
        return {"status": "no retina", "message": "no retina found: what is marked in it does not look like vessels"}
    if values is None:
        return {"status": "ok", "message": ""}
    if values["density_region"] == "fov" and not has_vessels(values["density"]):
        return {"status": "no retina", "message": "no retina found: there are no vessels to measure"}
    flags = [flag for flag, (column, least) in FLAGS.items() if values.get(column, least) < least]
    if values["density_region"] != "fov" or not values.keys() >= set(SIGNALS):
        flags.append("not checked: run `segment` on its photograph again")
    message = ", ".join(filter(None, [*flags, values.get("message")]))
    return values | {"status": "flagged" if message else "ok", "message": message}
