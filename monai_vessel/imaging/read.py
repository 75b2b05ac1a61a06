"""Read photographs and masks. Every one comes back on the grid that a viewer shows, rows first."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.errors import VesselError
from monai_vessel.imaging.decode import StrPath, decode, exif_orientation, named_errors
from monai_vessel.imaging.intensity import to_uint8
from monai_vessel.imaging.layout import channels_last, check_size, turn

SMALLEST_SIDE = 16


def _split_alpha(pixels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """The colour channels, and which pixels are visible unless all are alike in that."""
    pixels = channels_last(pixels)
    if pixels.shape[2] in (1, 3):
        return pixels, None
    alpha = pixels[..., -1]
    visible = alpha > 0
    return pixels[..., :-1], visible if visible.any() and not visible.all() else None


def as_photograph(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """8-bit RGB, (rows, columns, 3), from grey or colour of any depth. What is fully transparent turns black."""
    colour, visible = _split_alpha(pixels)
    rows, columns = colour.shape[:2]
    check_size(rows, columns)
    if min(rows, columns) < SMALLEST_SIDE:
        raise VesselError(f"too small: {columns} x {rows} pixels, and each side needs {SMALLEST_SIDE}")
    colour = to_uint8(colour if visible is None else colour * visible[..., None])
    return np.ascontiguousarray(np.broadcast_to(colour, (rows, columns, 3)))


def as_levels(pixels: NDArray[Any]) -> NDArray[Any]:
    """One value a pixel from a mask or map in any form: the brightest channel, or the alpha of one-colour strokes."""
    colour, visible = _split_alpha(pixels)
    levels = np.maximum.reduce(list(colour.transpose(2, 0, 1))) if colour.shape[2] > 1 else colour[..., 0]
    if visible is None:
        return levels
    return pixels[..., -1] if levels[visible].min() == levels[visible].max() else levels * visible


def as_mask(pixels: NDArray[Any]) -> NDArray[np.bool_]:
    """Foreground: any class but 0 where values are small class numbers, else the brighter half of the range."""
    levels = as_levels(pixels)
    low, high = float(levels.min()), float(levels.max())
    are_classes = high <= 16 and (levels.dtype.kind != "f" or (levels % 1 == 0).all())
    return levels > (0 if are_classes or low == high else (low + high) / 2)


def read_photograph(path: StrPath) -> NDArray[np.uint8]:
    """A photograph as 8-bit RGB, (rows, columns, 3)."""
    with named_errors(path):
        return as_photograph(decode(path))


def read_mask(path: StrPath) -> NDArray[np.bool_]:
    """A binary mask of anything, such as a field of view."""
    with named_errors(path):
        return as_mask(decode(path))


def check_is_label(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The same mask, unless too much of it is marked for it to show vessels."""
    if mask.mean() > 0.6:
        raise VesselError(f"{mask.mean():.0%} of it is marked: a label has bright vessels on a dark ground")
    return mask


def read_label(path: StrPath) -> NDArray[np.bool_]:
    """A mask of vessels."""
    with named_errors(path):
        return check_is_label(read_mask(path))


def align(mask: NDArray[np.bool_], path: StrPath, photograph: NDArray[np.uint8], source: StrPath) -> NDArray[np.bool_]:
    """The mask from the file ``path`` on the grid of the photograph from the file ``source``.

    Paint programs show a photograph turned by its EXIF tag, and 3D Slicer shows it as stored, so a mask may follow
    either. Its size says which; where both fit, the one that covers more of the photograph's dark lines.

    Raises:
        VesselError: if the sizes differ.
    """
    orientation = exif_orientation(source)
    candidates = [mask] if orientation == 1 else [mask, turn(mask, orientation)]
    fitting = [candidate for candidate in candidates if candidate.shape == photograph.shape[:2]]
    if not fitting:
        raise size_mismatch(path, mask.shape, source, photograph.shape)
    if len(fitting) == 1:
        return fitting[0]
    reach = max(mask.shape) // 50 | 1
    lines = cv2.morphologyEx(np.ascontiguousarray(photograph[..., 1]), cv2.MORPH_BLACKHAT, np.ones((reach, reach)))
    return max(fitting, key=lambda candidate: int(lines[candidate].sum()))


def size_mismatch(path: StrPath, shape: tuple[int, ...], other: StrPath, other_shape: tuple[int, ...]) -> VesselError:
    """The error for two files that should share a grid."""
    return VesselError(f"{path} is {shape[1]} x {shape[0]} pixels, but {other} is {other_shape[1]} x {other_shape[0]}.")
