"""Decoders for NIfTI, NRRD and MetaImage. Each returns rows first, as a viewer shows them."""

from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import NDArray

from monai_vessel.imaging.layout import channels_last, check_size


def _check_extent(sizes: tuple[int, ...]) -> None:
    """Allow two long axes, and one short one for channels."""
    *rest, rows, columns = sorted((1, *map(int, sizes)))
    check_size(rows, columns, 1 if prod(rest) <= 4 else prod(rest))


def _upright(pixels: NDArray[Any], steps: NDArray[Any], origin: NDArray[Any]) -> NDArray[Any]:
    """From a volume's (i, j, channels) to (rows, columns, channels), given its 2x2 steps and origin in world space.

    Tools disagree on the signs of the axes (ITK writes LPS, MONAI and nibabel RAS) and agree that the picture's first
    pixel lies at the world's origin. So an axis is reversed only if its *last* pixel lies there, as it does once a
    file has been reoriented.
    """
    swapped = abs(steps[0, 1] * steps[1, 0]) > abs(steps[0, 0] * steps[1, 1])
    for axis in (0, 1):
        world = 1 - axis if swapped else axis
        step = steps[world, axis]
        if abs(origin[world] + step * (pixels.shape[axis] - 1)) < abs(step) / 2:
            pixels = np.flip(pixels, axis)
    return pixels if swapped else pixels.swapaxes(0, 1)


def nifti(path: Path, stream: IO[bytes]) -> NDArray[Any]:
    """The pixels of a NIfTI file."""
    import nibabel

    kind = nibabel.Nifti2Image if stream.read(8)[4:] == b"n+2\0" else nibabel.Nifti1Image
    stream.seek(0)
    image = kind.from_stream(stream)  # type: ignore[arg-type]
    _check_extent(image.shape)
    pixels = np.asanyarray(image.dataobj)
    if pixels.dtype.names:
        pixels = structured_to_unstructured(pixels)
    # Without a stated geometry nibabel makes one up, centred and mirrored.
    affine = np.asarray(image.affine) if image.header["sform_code"] or image.header["qform_code"] else np.eye(4)
    return _upright(channels_last(pixels), affine[:2, :2], affine[:2, 3])


def read_with_itk(path: Path, image_io: str) -> Any:
    """The SimpleITK image, and its pixels, as the named reader gives them."""
    import SimpleITK

    reader: Any = SimpleITK.ImageFileReader
    reader = reader()
    reader.SetImageIO(image_io)
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    _check_extent((*reader.GetSize(), reader.GetNumberOfComponents()))
    image = reader.Execute()
    return image, SimpleITK.GetArrayFromImage(image)


def _itk_volume(path: Path, image_io: str) -> NDArray[Any]:
    image, pixels = read_with_itk(path, image_io)
    dimension = image.GetDimension()
    steps = np.reshape(image.GetDirection(), (dimension, dimension)) * image.GetSpacing()
    return _upright(channels_last(pixels).swapaxes(0, 1), steps[:2, :2], np.array(image.GetOrigin()))


def nrrd(path: Path, stream: IO[bytes]) -> NDArray[Any]:
    """The pixels of a NRRD file."""
    return _itk_volume(path, "NrrdImageIO")


def metaimage(path: Path, stream: IO[bytes]) -> NDArray[Any]:
    """The pixels of a MetaImage file."""
    return _itk_volume(path, "MetaImageIO")
