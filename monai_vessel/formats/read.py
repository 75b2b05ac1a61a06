"""Read photographs and masks. Every one comes back on the grid that a viewer shows, rows first."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monai_vessel.errors import StrPath, VesselError, named_errors
from monai_vessel.formats.decode import decode, exif_orientation
from monai_vessel.formats.levels import as_levels, as_mask, has_few_levels, split_alpha
from monai_vessel.imaging.intensity import to_uint8
from monai_vessel.imaging.layout import check_size, turn
from monai_vessel.imaging.retina import fit

SMALLEST_SIDE = 16


def as_photograph(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """8-bit RGB, (rows, columns, 3), from grey or colour of any depth. What is fully transparent turns black."""
    colour, visible = split_alpha(pixels)
    rows, columns = colour.shape[:2]
    check_size(rows, columns)
    if min(rows, columns) < SMALLEST_SIDE:
        raise VesselError(f"too small: {columns} x {rows} pixels, and each side needs {SMALLEST_SIDE}")
    colour = to_uint8(colour if visible is None else colour * visible[..., None])
    return np.ascontiguousarray(np.broadcast_to(colour, (rows, columns, 3)))


def read_photograph(path: StrPath) -> NDArray[np.uint8]:
    """A photograph as 8-bit RGB, (rows, columns, 3).

    Args:
        path: a file in any of the manual's formats.
    """
    with named_errors(path):
        return as_photograph(decode(path))


def read_mask(path: StrPath) -> NDArray[np.bool_]:
    """A binary mask of anything, such as a field of view.

    Args:
        path: a file of 0 and 1, 0 and 255, a palette or colours.
    """
    with named_errors(path):
        return as_mask(decode(path))


def is_painted(path: Path) -> bool:
    """Whether a file holds a mask of a few levels, and not a photograph."""
    with suppress(VesselError):
        return has_few_levels(as_levels(decode(path)))
    return False


def is_photograph(path: Path) -> bool:
    """Whether a file can be read, and is neither a mask nor mostly black, as a mask from a soft brush is."""
    with suppress(VesselError):
        levels = as_levels(decode(path))
        return not has_few_levels(levels) and bool(np.mean(levels > levels.min()) > 0.3)
    return False


def check_is_label(mask: NDArray[np.bool_], what: str = "bright vessels") -> NDArray[np.bool_]:
    """The same mask, unless so much of it is marked that it must be a negative, or of something else."""
    if (share := np.count_nonzero(mask) / mask.size) > 0.6:
        raise VesselError(f"{share:.0%} of it is marked: a label has {what} on a dark ground")
    return mask


def read_label(path: StrPath) -> NDArray[np.bool_]:
    """A mask of vessels. Unlike :func:`read_mask`, it refuses one that is mostly marked.

    Args:
        path: a file of 0 and 1, 0 and 255, a palette or colours.
    """
    with named_errors(path):
        return check_is_label(read_mask(path))


def orientation_of_mask(
    mask: NDArray[Any],
    path: StrPath,
    photograph: NDArray[np.uint8],
    source: StrPath,
    stated: int,
    preferred: int | None = None,
    *,
    vessels: bool = True,
) -> int:
    """The EXIF orientation that puts a mask or a probability map on its photograph's grid: 1, or the photograph's.

    Paint programs show a photograph turned by its EXIF tag, and 3D Slicer shows it as stored, so a mask may follow
    either. Its size says which; where both fit, the one that matches the photograph better.

    Args:
        mask: (rows, columns).
        path: its file, for the message.
        photograph: as :func:`read_photograph` gives it.
        source: the photograph's file, for the message.
        stated: the photograph's EXIF orientation.
        preferred: the answer where both fit, for a mask that cannot be matched with the photograph.
        vessels: True for a mask that lies on the dark lines, False for a FOV, which lies on the bright area.

    Raises:
        VesselError: if the sizes differ.
    """
    fitting = [code for code in sorted({1, stated}) if mask.shape[:: -1 if code > 4 else 1] == photograph.shape[:2]]
    if not fitting:
        raise size_mismatch(path, mask.shape, source, photograph.shape)
    if len(fitting) == 1:
        return fitting[0]
    if preferred:
        return preferred
    if vessels:
        return max(fitting, key=lambda code: fit(turn(mask > mask.max() / 2, code), photograph))
    return max(fitting, key=lambda code: int(photograph[turn(mask, code)].sum()))


def align(
    mask: NDArray[Any], path: StrPath, photograph: NDArray[np.uint8], source: StrPath, *, vessels: bool = True
) -> NDArray[Any]:
    """A mask or a probability map, turned by its :func:`orientation_of_mask`."""
    return turn(mask, orientation_of_mask(mask, path, photograph, source, exif_orientation(source), vessels=vessels))


def turned_or_not(mask: NDArray[Any], orientation: int) -> list[NDArray[Any]]:
    """A mask as it is and, unless the EXIF orientation is upright, turned by it."""
    return [mask] if orientation == 1 else [mask, turn(mask, orientation)]


def size_mismatch(path: StrPath, shape: tuple[int, ...], other: StrPath, other_shape: tuple[int, ...]) -> VesselError:
    """The error for two files that should share a grid."""
    return VesselError(f"{path} is {shape[1]} x {shape[0]} pixels, but {other} is {other_shape[1]} x {other_shape[0]}.")
