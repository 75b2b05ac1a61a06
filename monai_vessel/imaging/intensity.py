"""Change a picture's values. Pictures here are (rows, columns) or (rows, columns, channels)."""

from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

Channel = Literal["green", "luminance"]
_WEIGHTS = {"green": (0.0, 1.0, 0.0), "luminance": (0.3, 0.59, 0.11)}


def value_range(picture: NDArray[Any]) -> tuple[float, float]:
    """The values of black and of white, as the picture's own values show them.

    That is 0 to 1 for floats that fit in it, and otherwise the least of 8, 10, 12, 14 and 16 bits that holds the
    largest value, which also finds 12 bits stored in 16. Values that fit none of these span their own range.
    """
    if picture.dtype == np.uint8:
        return 0.0, 255.0
    low, high = float(picture.min()), float(picture.max())
    if low < 0 or high > 65535:
        return low, high if high > low else low + 1
    if high <= 4 and picture.dtype.kind in "fb":  # an augmentation may have pushed some values past 1
        return 0.0, max(high, 1.0)
    return 0.0, next(2.0**bits - 1 for bits in (8, 10, 12, 14, 16) if high < 2**bits)


def to_uint8(picture: NDArray[Any]) -> NDArray[np.uint8]:
    """Bring a picture of any depth to 0-255, by its :func:`value_range`."""
    if picture.dtype == np.uint8:
        return picture
    values = np.nan_to_num(picture.astype(np.float32), copy=False, posinf=0, neginf=0)
    black, white = value_range(values if picture.dtype.kind == "f" else picture)
    values -= black
    values *= 255 / (white - black)
    return np.rint(values, out=values).clip(0, 255, out=values).astype(np.uint8)


def to_grey(picture: NDArray[Any], channel: Channel = "green") -> NDArray[np.float32]:
    """The green channel of an RGB picture, or its luminance ``0.3 R + 0.59 G + 0.11 B``."""
    if channel not in _WEIGHTS:
        raise ValueError(f"channel must be 'green' or 'luminance', not {channel!r}.")
    return picture @ np.array(_WEIGHTS[channel], np.float32)


def clahe(grey: NDArray[np.uint8], clip_limit: float = 2.0, grid: int = 8) -> NDArray[np.uint8]:
    """Contrast-limited adaptive histogram equalisation on ``grid`` x ``grid`` regions, in OpenCV's units."""
    return np.asarray(cv2.createCLAHE(clip_limit, (grid, grid)).apply(np.ascontiguousarray(grey)))


def adjust_gamma(picture: NDArray[Any], gamma: float) -> NDArray[np.float32]:
    """Raise the values, as fractions of their :func:`value_range`, to the power ``gamma``. Below 1 brightens."""
    black, white = value_range(picture)
    share = (picture.astype(np.float32) - black) / (white - black)
    return np.asarray(share**gamma * (white - black) + black, np.float32)


def local_contrast(
    photograph: NDArray[np.uint8], fov: NDArray[np.bool_], reach: float, chroma_blur: float = 0.0
) -> NDArray[np.float32]:
    """How much each channel differs from its background, as a share of that background, and 0 outside the FOV.

    The background is the median within about ``reach`` pixels, which a lesion or the optic disc does not smear into
    a halo as a mean would. The result is in units of the green channel's typical contrast, so that neither a camera's
    colours, nor uneven light, nor haze changes it much.

    With ``chroma_blur``, the sigma of a Gaussian in pixels, finer detail comes from the luminance alone. That is all
    that JPEG keeps of it, so a photograph and its JPEG then look alike.
    """
    rows, columns = fov.shape
    size = max(round(columns * 4 / reach), 1), max(round(rows * 4 / reach), 1)
    outside = (~fov).view(np.uint8)
    sampling = cv2.blur(photograph, (3, 3))
    small = cv2.resize(sampling, size, interpolation=cv2.INTER_NEAREST_EXACT)
    unknown = cv2.resize(cv2.dilate(outside, np.ones((3, 3))), size, interpolation=cv2.INTER_NEAREST_EXACT)
    if not unknown.all():  # beyond the rim, repeat the nearest retina
        nearest = cv2.distanceTransformWithLabels(unknown, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)[1]
        small = small[unknown == 0][nearest - 1]
    coarse = cv2.GaussianBlur(cv2.medianBlur(small, 9).astype(np.float32), (0, 0), 1.5)
    floor = 0.08 * float(coarse.mean(axis=(0, 1)).max()) + 1  # keeps the noise of a dark channel from dominating
    contrast = cv2.subtract(photograph, cv2.resize(coarse, (columns, rows)), dtype=cv2.CV_32F)
    if chroma_blur:
        side = 2 * round(2 * chroma_blur) + 1
        smooth = cv2.GaussianBlur(contrast, (side, side), chroma_blur)
        detail = cv2.cvtColor(contrast, cv2.COLOR_RGB2GRAY) - cv2.cvtColor(smooth, cv2.COLOR_RGB2GRAY)
        contrast = cv2.add(smooth, cv2.cvtColor(detail, cv2.COLOR_GRAY2RGB, contrast), smooth)
    contrast *= cv2.resize(1 / (coarse + floor), (columns, rows))
    typical = float(np.percentile(np.abs(contrast[::3, ::3, 1][fov[::3, ::3]]), 90)) if fov[::3, ::3].any() else 1.0
    contrast *= 1 / max(typical, 0.01)
    return np.asarray(cv2.copyTo(np.clip(contrast, -8, 8, out=contrast), fov.view(np.uint8)))


def log_colour(photograph: NDArray[np.uint8], fov: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Five times the logarithm of each channel, less its mean inside the FOV, and 0 outside it.

    Unlike :func:`local_contrast`, it keeps what is as large as the bright disc and the dark macula.
    """
    inside = fov.view(np.uint8)
    floor = 0.08 * max(cv2.mean(photograph, inside)) + 1  # keeps the noise of a dark channel from dominating
    levels = cv2.LUT(photograph, (5 * np.log(np.arange(256) + floor)).astype(np.float32))
    return np.asarray(cv2.copyTo(cv2.subtract(levels, cv2.mean(levels, inside)), inside))  # type: ignore[call-overload]
