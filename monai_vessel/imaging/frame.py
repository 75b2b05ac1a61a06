"""The map between a photograph's grid and the working grid, on which every FOV has the same diameter."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.imaging.fov import Points, diameter_of, fill_outline, outline_of


def resize(picture: NDArray[Any], shape: tuple[int, int], nearest: bool = False) -> NDArray[Any]:
    """Resample to (rows, columns): by area when shrinking, so that thin vessels fade and do not break up."""
    mode = cv2.INTER_AREA if shape[0] * shape[1] < picture.shape[0] * picture.shape[1] else cv2.INTER_LINEAR
    mode = cv2.INTER_NEAREST_EXACT if nearest else mode
    return cv2.resize(picture, shape[::-1], interpolation=mode).reshape(*shape, *picture.shape[2:])


@dataclass(frozen=True)
class Frame:
    """A crop to the field of view (FOV) followed by a rescale, and the way back.

    Args:
        shape: rows and columns of the photograph.
        box: top, left, rows and columns of the crop.
        working_shape: rows and columns after the rescale.
        outline: the FOV's convex hull, as (x, y) on the photograph.
    """

    shape: tuple[int, int]
    box: tuple[int, int, int, int]
    working_shape: tuple[int, int]
    outline: Points

    @classmethod
    def around(cls, fov: NDArray[np.bool_], diameter: int, step: int = 1) -> "Frame":
        """The frame in which the smallest circle around the centres of ``fov``'s pixels is ``diameter`` pixels across.

        That is the camera's own circle even where the picture cuts it, and the diagonal of a picture without a border.

        Args:
            fov: a (rows, columns) mask.
            diameter: in pixels of the working grid.
            step: that grid's sides are stretched to multiples of this.
        """
        frame = cls.of_outline(outline_of(fov), (fov.shape[0], fov.shape[1]), diameter)
        rows, columns = (side + -side % step for side in frame.working_shape)
        return replace(frame, working_shape=(rows, columns))

    @classmethod
    def of_outline(cls, outline: Points, shape: tuple[int, int], diameter: int) -> "Frame":
        """:meth:`around`, for a FOV that is given as its outline.

        Args:
            outline: the FOV's convex hull, as (x, y) points.
            shape: rows and columns of the photograph.
            diameter: in pixels of the working grid.
        """
        scale = diameter / diameter_of(outline)
        left, top, columns, rows = cv2.boundingRect(outline.astype(np.int32))
        working_shape = max(round(rows * scale), 1), max(round(columns * scale), 1)
        return cls(shape, (top, left, rows, columns), working_shape, outline)

    @property
    def window(self) -> tuple[slice, slice]:
        """The crop, as an index into the photograph."""
        top, left, rows, columns = self.box
        return slice(top, top + rows), slice(left, left + columns)

    def fov(self) -> NDArray[np.bool_]:
        """The FOV on the photograph's grid."""
        return fill_outline(self.outline, self.shape)

    def locate(self, x: float, y: float) -> tuple[float, float]:
        """Where a point of the working grid lies on the photograph.

        Args:
            x: its column.
            y: its row.
        """
        top, left, rows, columns = self.box
        down, across = rows / self.working_shape[0], columns / self.working_shape[1]
        return left + (x + 0.5) * across - 0.5, top + (y + 0.5) * down - 0.5

    def apply(self, picture: NDArray[Any], nearest: bool = False) -> NDArray[Any]:
        """Move a picture to the working grid. A mask becomes the share of each pixel that it covers.

        Args:
            picture: (rows, columns[, channels]) on the photograph's grid.
            nearest: whether to take the nearest pixel instead of interpolating.
        """
        crop = picture[self.window]
        if crop.dtype == np.bool_:
            return resize(crop.view(np.uint8) * np.uint8(255), self.working_shape).astype(np.float32) / 255
        return resize(crop, self.working_shape, nearest)

    def restore(self, picture: NDArray[Any], nearest: bool = False) -> NDArray[Any]:
        """Move a picture back to the photograph's grid, with zeros outside the FOV.

        Args:
            picture: (rows, columns[, channels]) on the working grid.
            nearest: whether to take the nearest pixel instead of interpolating.
        """
        whole = np.zeros((*self.shape, *picture.shape[2:]), picture.dtype)
        inside = fill_outline(self.outline - self.box[1::-1], self.box[2:])
        inside = inside.reshape(inside.shape + (1,) * (picture.ndim - 2))
        np.copyto(whole[self.window], resize(picture, self.box[2:], nearest), where=inside)
        return whole
