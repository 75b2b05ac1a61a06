"""Put a picture where 3D Slicer puts its photograph's file. Slicer reads files with ITK, so ITK is asked."""

from math import prod
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import SimpleITK
from numpy.typing import NDArray

from monai_vessel.errors import VesselError
from monai_vessel.formats.decode import exif_orientation
from monai_vessel.formats.read import as_photograph
from monai_vessel.imaging.layout import turn

itk: Any = SimpleITK
_VOLUMES = ("NiftiImageIO", "NrrdImageIO", "MetaImageIO")


def itk_header(path: Path) -> Any:
    """A reader that knows the file's size and geometry, or None if ITK, and so Slicer, cannot open the file."""
    reader = itk.ImageFileReader()
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
    except RuntimeError:
        return None
    return reader


def check_one_slice(path: Path) -> None:
    """Refuse a volume of several slices, even one of so few that they would pass for colours."""
    sizes = sorted(size for size in header.GetSize() if size > 1) if (header := itk_header(path)) else []
    if len(sizes) > 2:
        raise VesselError(
            f"It has {prod(sizes[:-2])} slices, and a photograph has one. Slicer stacks files with numbered names: "
            "in Add Data, tick Show Options and then Single File."
        )


def closest_turn(upright: NDArray[np.uint8], other: NDArray[np.uint8]) -> tuple[int, float]:
    """The EXIF code that turns one photograph most nearly into another, and the mean difference that is left."""
    ours, theirs = (cv2.resize(picture, (96, 96)).astype(np.float32) for picture in (upright, other))
    fitting = [code for code in range(1, 9) if upright.shape[:2][:: -1 if code > 4 else 1] == other.shape[:2]]
    differences = {code: float(np.abs(turn(ours, code) - theirs).mean()) for code in fitting}
    return min(differences.items(), key=lambda entry: entry[1], default=(1, np.inf))


def may_lie_turned(path: Path) -> bool:
    """Whether ITK may show a file turned or mirrored, against how this package reads it."""
    return itk.ImageFileReader.GetImageIOFromFileName(str(path)) in _VOLUMES or exif_orientation(path) != 1


def write_volume(path: Path, pixels: NDArray[np.uint8], photograph: NDArray[np.uint8], source: Path) -> None:
    """Write a one-slice volume, with the grid and the geometry that ITK gives a photograph's file.

    Args:
        path: the file to write.
        pixels: a mask, or colours, on the photograph's grid.
        photograph: the photograph as this package reads it.
        source: its file. If ITK cannot read that as one picture, the volume is upright, with a spacing of 1.
    """
    header, is_colour = itk_header(source), pixels.ndim == 3
    if header is None or prod(header.GetSize()) != prod(photograph.shape[:2]):
        image = itk.GetImageFromArray(pixels[None], isVector=is_colour)
    else:
        if may_lie_turned(source):
            pixels = turn(pixels, closest_turn(photograph, as_photograph(itk.GetArrayFromImage(header.Execute())))[0])
        axes = header.GetDimension()
        added = max(3 - axes, 0)
        shape = (1,) * added + header.GetSize()[::-1] + pixels.shape[2:]
        direction = np.eye(axes + added)
        direction[:axes, :axes] = np.reshape(header.GetDirection(), (axes, axes))
        image = itk.GetImageFromArray(pixels.reshape(shape), isVector=is_colour)
        image.SetSpacing(header.GetSpacing() + (1,) * added)
        image.SetOrigin(header.GetOrigin() + (0,) * added)
        image.SetDirection(direction.ravel().tolist())
    itk.WriteImage(image, str(path), not is_colour, 1)
