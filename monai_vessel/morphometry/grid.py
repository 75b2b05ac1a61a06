"""The grid on which vessels are traced. Its pixels are a fixed share of the eye, whatever the camera's are."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.imaging.fov import diameter_of, outline_of
from monai_vessel.morphometry.graph import GAP
from monai_vessel.structures import Mask

DIAMETER = 1024
"""Pixels of the grid across an ordinary field of view."""
_WIDTHS_ACROSS = (100, 400)  # mean widths that fit across an ordinary field of view
_LARGEST = 4096  # px, for the grid of a mosaic
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


class Grid(NamedTuple):
    """Where a crop of a photograph begins, as x + iy, and how much it is enlarged."""

    origin: complex
    zoom: float

    @classmethod
    def of(cls, vessels: Mask, origin: complex, fov_diameter: float) -> "Grid":
        """The grid for some vessels.

        Args:
            vessels: a crop that is not empty.
            origin: where it begins.
            fov_diameter: if it is NaN, the vessels' extent stands in. Where the vessels are far too wide or too thin
                for that, as in a crop or a mosaic, their width sets the scale.
        """
        levels = vessels.view(np.uint8)
        area = cv2.countNonZero(levels)
        width = 2 * area / (area - cv2.countNonZero(cv2.erode(levels, _CROSS, borderValue=0)))
        diameter = diameter_of(outline_of(vessels)) if math.isnan(fov_diameter) else fov_diameter
        diameter = min(max(diameter, _WIDTHS_ACROSS[0] * width), _WIDTHS_ACROSS[1] * width)
        return cls(origin, min(DIAMETER / diameter, _LARGEST / max(vessels.shape)))

    @property
    def _margin(self) -> int:
        """In the photograph's pixels."""
        return math.ceil((GAP + 1) / self.zoom) + 1

    @property
    def _corner(self) -> complex:
        return self.origin - (self._margin + 0.5) * (1 + 1j)

    def cover(self, crop: Mask) -> NDArray[np.uint8]:
        """How much of each of the grid's pixels a mask covers, from 0 to 255, with an empty border."""
        levels = cv2.copyMakeBorder(crop.view(np.uint8), *[self._margin] * 4, cv2.BORDER_CONSTANT)
        levels *= 255
        mode = cv2.INTER_AREA if self.zoom < 1 else cv2.INTER_LINEAR
        return np.asarray(cv2.resize(levels, None, fx=self.zoom, fy=self.zoom, interpolation=mode))

    def to_photograph[P: (complex, NDArray[np.complex128])](self, places: P) -> P:
        """Where points of the grid lie on the photograph. Points are x + iy."""
        return (places + 0.5 + 0.5j) / self.zoom + self._corner

    def from_photograph[P: (complex, NDArray[np.complex128])](self, places: P) -> P:
        """The inverse of :meth:`to_photograph`."""
        return (places - self._corner) * self.zoom - 0.5 - 0.5j
