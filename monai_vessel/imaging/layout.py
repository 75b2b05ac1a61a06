"""The shapes that a picture may have."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.errors import VesselError

MAX_PIXELS = 100_000_000


def check_size(rows: int, columns: int, slices: int = 1) -> None:
    """Refuse, from a header alone, what is too large or is not one picture."""
    if slices > 1:
        raise VesselError(f"it is a volume or series of {slices} slices, not one photograph")
    if rows * columns > MAX_PIXELS:
        raise VesselError(f"too large: {columns} x {rows} pixels is over the limit of 100 megapixels")


def channels_last(pixels: NDArray[Any]) -> NDArray[Any]:
    """Two spatial axes, in the order given, and then 1 to 4 channels. Singleton axes go; channels may come first."""
    shape = pixels.shape
    if pixels.ndim > 2:
        pixels = pixels.squeeze()
    if pixels.ndim == 2:
        return pixels[..., None]
    if pixels.ndim == 3 and pixels.shape[2] <= 4:
        return pixels
    if pixels.ndim == 3 and pixels.shape[0] <= 4:
        return pixels.transpose(1, 2, 0)
    raise VesselError(f"an array of shape {shape} is not one 2D picture")


def transposed(pixels: NDArray[Any]) -> NDArray[Any]:
    """A copy of a mask or of 8-bit pixels, with the first two axes swapped. NumPy takes several times as long."""
    return cv2.transpose(np.ascontiguousarray(pixels).view(np.uint8)).view(pixels.dtype)


def turn(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Apply an EXIF orientation to (rows, columns, ...) pixels."""
    pixels = pixels.swapaxes(0, 1) if orientation >= 5 else pixels
    flips = {2: (1,), 3: (0, 1), 4: (0,), 6: (1,), 7: (0, 1), 8: (0,)}.get(orientation, ())
    return np.ascontiguousarray(np.flip(pixels, flips))


def row_major(pixels: NDArray[Any]) -> NDArray[Any]:
    """The same (rows, columns[, channels]) array, stored row by row as OpenCV needs it. It is copied if need be."""
    if pixels.flags.c_contiguous or pixels.itemsize > 1 or not pixels.T.flags.c_contiguous:
        return np.ascontiguousarray(pixels)
    planes = [transposed(plane) for plane in np.atleast_3d(pixels).T]
    return cv2.merge([plane.view(np.uint8) for plane in planes]).view(pixels.dtype).reshape(pixels.shape)
