"""What the values of a mask or a probability map mean."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.errors import VesselError, listing
from monai_vessel.imaging.layout import channels_last

FEW_LEVELS = 8
"""Up to so many levels, a picture is taken for painted, and not for shaded."""
_LARGEST_CLASS_NUMBER = 16


def split_alpha(pixels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """The colour channels, and which pixels are visible unless all are alike in that."""
    pixels = channels_last(pixels)
    if pixels.shape[2] in (1, 3):
        return pixels, None
    visible = pixels[..., -1] > 0
    return pixels[..., :-1], visible if visible.any() and not visible.all() else None


def _are_class_shares(pixels: NDArray[Any]) -> bool:
    """Whether the channels are a softmax or one-hot classes, and not colours or grey with alpha."""
    if pixels.shape[2] == 1 or (pixels.shape[2] > 2 and pixels.dtype.kind != "f" and pixels.max() > 1):
        return False
    total = pixels.sum(axis=2, dtype=np.float32)
    return bool(total.min() > 0.98 * total.max() > 0 and pixels[..., 0].min() < pixels[..., 0].max())


def as_levels(pixels: NDArray[Any]) -> NDArray[Any]:
    """One value a pixel from a mask or map in any form.

    That is the brightest channel, the alpha of one-colour strokes, or the share of every class but the first.
    """
    pixels = channels_last(pixels)
    if _are_class_shares(pixels):
        return pixels[..., 1:].sum(axis=2, dtype=pixels.dtype)
    if pixels.shape[2] == 2 and pixels.dtype.kind == "f":
        raise VesselError("its two channels do not add up to 1, as background and vessel do after a softmax")
    colour, visible = split_alpha(pixels)
    levels = np.maximum.reduce(list(colour.transpose(2, 0, 1))) if colour.shape[2] > 1 else colour[..., 0]
    if visible is None:
        return levels
    return pixels[..., -1] if levels[visible].min() == levels[visible].max() else levels * visible


def _as_bytes(levels: NDArray[Any]) -> NDArray[np.uint8]:
    """Stretched to 0-255. Only the lowest level becomes 0."""
    low, high = float(levels.min()), float(levels.max())
    if levels.dtype == np.uint8 and (low, high) == (0, 255):
        return np.ascontiguousarray(levels)
    return np.ceil((levels.astype(np.float32) - low) / max(high - low, 1e-30) * 255).clip(0, 255).astype(np.uint8)


def _counts(steps: NDArray[np.uint8], where: NDArray[np.bool_] | None = None) -> NDArray[np.float32]:
    mask = None if where is None else where.view(np.uint8)
    return np.asarray(cv2.calcHist([steps], [0], mask, [256], [0, 256])).ravel()


def has_few_levels(levels: NDArray[Any]) -> bool:
    """Whether there are at most ``FEW_LEVELS``."""
    return bool(np.count_nonzero(_counts(_as_bytes(levels))) <= FEW_LEVELS)


def _classes(steps: NDArray[np.uint8]) -> list[int]:
    """The levels that something was painted in. The others are the soft edges of brighter strokes, or noise."""
    counts = _counts(steps)
    plateaus = _counts(steps, steps == cv2.dilate(steps, np.ones((3, 3))))  # pixels without a brighter neighbour
    is_class = plateaus > 0.6 * counts
    if np.count_nonzero(counts) > FEW_LEVELS:
        is_class &= (counts > 0.02 * counts[32:].sum()) & (np.arange(256) > 20)
    return [level for level in np.flatnonzero(is_class).tolist() if level > 0]


def has_several_classes(levels: NDArray[Any]) -> bool:
    """Whether things are painted in more than one level, besides the lowest."""
    return len(_classes(_as_bytes(levels))) > 1


def _check_classes(levels: NDArray[Any], steps: NDArray[np.uint8], classes: list[int]) -> None:
    """Refuse classes of which only some can be vessels: the others mark the optic disc, or what to ignore."""
    values = [float(levels.flat[(steps == level).argmax()]) for level in classes]
    square = np.ones((max(max(steps.shape) // 40, 9),) * 2)
    is_area = [
        cv2.countNonZero(cv2.erode(own, square)) > 0.2 * cv2.countNonZero(own)
        for own in ((steps == level).view(np.uint8) for level in classes)
    ]
    has_ignore_value = values[-1] >= 250 and 1 <= values[-2] <= _LARGEST_CLASS_NUMBER
    if has_ignore_value or (any(is_area) and not all(is_area)):
        named = listing(f"{value:g}" for value in (float(levels.min()), *values))
        raise VesselError(f"it has the levels {named}, and not all of them can be vessels. Save it with two levels")


def as_mask(pixels: NDArray[Any]) -> NDArray[np.bool_]:
    """The foreground: every class but the lowest, with soft edges cut half way.

    Raises:
        VesselError: if it is unclear which levels are foreground.
    """
    levels = as_levels(pixels)
    low, high = float(levels.min()), float(levels.max())
    if not np.isfinite(high - low):
        raise VesselError("it holds NaN or infinite values")
    if low == high:
        return np.asarray(levels > 0)
    brightest = levels == high
    if np.count_nonzero(brightest) + np.count_nonzero(levels == low) == levels.size:
        return np.asarray(brightest)
    steps = _as_bytes(levels)
    are_numbers = high <= _LARGEST_CLASS_NUMBER and (levels.dtype.kind != "f" or (levels % 1 == 0).all())
    classes = np.flatnonzero(_counts(steps)).tolist()[1:] if are_numbers else _classes(steps)
    if len(classes) > 1:
        _check_classes(levels, steps, classes)
    dimmest = min(classes, default=255)
    mask = steps > (0 if are_numbers else dimmest // 2 if dimmest < 160 else 128)
    left_out = (steps > 50) & (cv2.dilate(mask.view(np.uint8), np.ones((5, 5))) == 0)
    if np.count_nonzero(left_out) > 0.3 * np.count_nonzero(mask):
        raise VesselError(f"it has bright and dim strokes, in levels from {low:g} to {high:g}. Save it with two levels")
    return mask
