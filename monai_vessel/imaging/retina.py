"""Tell whether a picture is a retina, and whether a mask belongs to a photograph."""

from itertools import product
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.imaging.frame import Frame, resize
from monai_vessel.imaging.scale import is_round

_SIDE = 384  # px, the longer side of a picture as it is examined
_WINDOW = np.ones((7, 7), np.uint8)  # wider than most vessels at that size
_SMOOTH = 0.125  # nearly every fundus photograph has less detail than this, in log brightness
_SHIFTS = ((0, 0), (9, 5), (-5, 9), (-9, -5), (5, -9))
_LEAST_FIT = 1.45  # a photograph's own label scores above 2, and another eye's up to 1.2


def _shrunk(picture: NDArray[Any]) -> NDArray[Any]:
    """At ``_SIDE`` pixels. A large picture is sampled first: averaging all its pixels would take the longest."""
    rows, columns = (max(round(length * _SIDE / max(picture.shape[:2])), 1) for length in picture.shape[:2])
    is_mask = picture.dtype == np.bool_
    pixels = picture.view(np.uint8) if is_mask else picture
    if max(picture.shape[:2]) > 2 * _SIDE:
        pixels = cv2.resize(pixels, (2 * columns, 2 * rows), interpolation=cv2.INTER_NEAREST_EXACT)
    return resize(pixels * np.uint8(255), (rows, columns)) > 100 if is_mask else resize(pixels, (rows, columns))


def _log_green(small: NDArray[np.uint8]) -> NDArray[np.float32]:
    green = small[..., 1]
    return cv2.GaussianBlur(np.log(green + np.float32(0.1 * np.percentile(green[::3, ::3], 90) + 3)), (0, 0), 0.7)


def can_be_retina(photograph: NDArray[np.uint8], mask: NDArray[np.bool_], frame: Frame) -> bool:
    """Whether a picture, in which a network has marked ``mask``, can be a fundus photograph.

    A retina is smooth but for its vessels, so a smooth picture with a camera's round rim passes, unless it is blue.
    The more detail a picture has, the more its marked lines have to look like vessels: darker than both their sides,
    and joined into trees. In other pictures a network marks edges and scraps.

    Args:
        photograph: (rows, columns, 3).
        mask: the vessels found in it.
        frame: its field of view.
    """
    small = _shrunk(photograph[frame.window])
    fov = np.zeros(small.shape[:2], np.uint8)
    outline = (frame.outline - frame.box[1::-1]) * _SIDE / max(frame.box[2:])
    cv2.fillConvexPoly(fov, outline.round().astype(np.int32), 1)
    inside = cv2.erode(fov, np.ones((21, 21)), borderValue=0).view(np.bool_)
    if inside.sum() < 100:
        return False
    level = _log_green(small)
    detail = float(np.percentile(np.abs(level - cv2.blur(level, (21, 21)))[inside][::7], 90))
    red, green, blue = cv2.mean(small, inside.view(np.uint8))[:3]
    if blue > 1.1 * max(red, green) + 8:
        detail = 1.0
    has_rim = is_round(frame.outline)
    if detail < _SMOOTH and has_rim:
        return True
    if not (lines := _shrunk(mask[frame.window]) & inside).any():
        return False
    if not has_rim and lines.sum() < 0.025 * inside.sum():
        return False
    depth, span = (cv2.morphologyEx(level, kind, _WINDOW)[lines] for kind in (cv2.MORPH_BLACKHAT, cv2.MORPH_GRADIENT))
    parts = cv2.connectedComponentsWithStats(lines.view(np.uint8))[2][1:]
    is_tree = np.hypot(parts[:, cv2.CC_STAT_WIDTH], parts[:, cv2.CC_STAT_HEIGHT]) > _SIDE / 6
    in_trees = parts[is_tree, cv2.CC_STAT_AREA].sum() / lines.sum()
    is_smooth = detail < _SMOOTH * (1 if has_rim else 1.3)  # in a crop, the vessels themselves are wide enough to count
    are_valleys = is_smooth or depth.sum() >= min(2.4 * detail, 0.49) * span.sum()
    is_faint = has_rim or np.percentile(depth, 75) < 0.35  # printed lines have more contrast
    return bool(are_valleys and is_faint and in_trees > (0.6 if detail < 0.18 else 0.85))


def fit(mask: NDArray[np.bool_], photograph: NDArray[np.uint8]) -> float:
    """How many times stronger the photograph's lines are under a mask than under the same mask, moved a little.

    Lines of several widths count, for crops and wide fields, and bright ones too, for angiograms.
    """
    level, marked = _log_green(_shrunk(photograph)), _shrunk(mask)
    places = [np.flatnonzero(np.roll(marked, shift, (0, 1))) for shift in _SHIFTS]
    ratios = []
    for kind, side in product((cv2.MORPH_BLACKHAT, cv2.MORPH_TOPHAT), (7, 15)):
        strength = cv2.morphologyEx(level, kind, np.ones((side, side))).ravel()
        own, *moved = (strength[each].sum() for each in places)
        ratios.append(own / max(np.mean(moved), 1e-6))
    return float(max(ratios))


def lies_on_vessels(mask: NDArray[np.bool_], photograph: NDArray[np.uint8]) -> bool:
    """Whether a mask shows this photograph's vessels, and not another's."""
    return mask.shape == photograph.shape[:2] and fit(mask, photograph) >= _LEAST_FIT
