"""Put a mask where 3D Slicer puts its photograph. Slicer reads files with ITK, so ITK is asked."""

from math import prod
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import SimpleITK
from numpy.typing import NDArray

from monai_vessel import Segmentation
from monai_vessel.errors import VesselError
from monai_vessel.imaging.decode import exif_orientation
from monai_vessel.imaging.layout import turn
from monai_vessel.imaging.read import as_photograph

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


def _orientation(upright: NDArray[np.uint8], stored: NDArray[np.uint8]) -> int:
    """The EXIF code that turns the photograph as we read it into the same photograph as ITK does."""
    ours, theirs = (cv2.resize(picture, (96, 96)).astype(np.float32) for picture in (upright, stored))
    fitting = [code for code in range(1, 9) if upright.shape[:2][:: -1 if code > 4 else 1] == stored.shape[:2]]
    return min(fitting, key=lambda code: float(np.abs(turn(ours, code) - theirs).sum()), default=1)


def write_labelmap(path: Path, result: Segmentation, photograph: Path) -> None:
    """Write the mask as a one-slice volume of 0 and 1, with the grid and the geometry that ITK gives ``photograph``."""
    mask, header = result.mask.view(np.uint8), itk_header(photograph)
    if header is None:
        image = itk.GetImageFromArray(mask)
    else:
        if prod(header.GetSize()) != mask.size:
            raise VesselError("its colours are stored as slices, so no mask can lie on it. Save it as an RGB picture")
        if header.GetImageIOFromFileName(str(photograph)) in _VOLUMES or exif_orientation(photograph) != 1:
            mask = turn(mask, _orientation(result.photograph, as_photograph(itk.GetArrayFromImage(header.Execute()))))
        image = itk.GetImageFromArray(mask.reshape(header.GetSize()[::-1]), isVector=False)
        image.SetSpacing(header.GetSpacing())
        image.SetOrigin(header.GetOrigin())
        image.SetDirection(header.GetDirection())
    itk.WriteImage(itk.JoinSeries(image) if image.GetDimension() == 2 else image, str(path), True, 1)
