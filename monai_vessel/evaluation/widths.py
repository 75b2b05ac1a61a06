"""Compare the width of a mask's vessels with the width that the photograph shows."""

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.imaging.thinning import thin
from monai_vessel.structures import Mask

Floats = NDArray[np.float32]

_THINNEST = 1 / 200  # of the FOV's diameter; the camera's blur sets the visible width of thinner vessels
_MOST_SECTIONS = 2000
_ACROSS = np.linspace(-1.2, 1.2, 97, dtype=np.float32)  # in vessel widths
_ALONG = np.linspace(-0.3, 0.3, 5, dtype=np.float32)
_BACKGROUND = 12  # samples at each end of a section, around one width from its centre


def _sections(mask: Mask, thinnest: float) -> tuple[NDArray[np.complex64], NDArray[np.complex64]]:
    """Points on the centre lines, clear of junctions and ends, and the vector across the vessel at each, as x + iy."""
    line = thin(mask).view(np.uint8)
    is_plain = cv2.boxFilter(line, -1, (3, 3), normalize=False) * line
    clearance = cv2.distanceTransform(((is_plain == 0) | (is_plain == 3)).view(np.uint8), cv2.DIST_L2, 3)
    widths = 2 * cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 5) - 0.5
    y, x = np.nonzero(line & (widths > 0.7 * thinnest) & (clearance > 1.5 * widths))
    y, x = (axis[:: len(axis) // _MOST_SECTIONS + 1] for axis in (y, x))
    smooth = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), thinnest / 2)
    slope = cv2.Sobel(smooth, -1, 1, 0) + 1j * cv2.Sobel(smooth, -1, 0, 1)
    ring = np.exp(2j * np.pi * np.arange(16) / 16) * widths[y, x, None] / 2
    on_walls = slope[
        np.clip(y[:, None] + ring.imag, 0, len(mask) - 1).round().astype(int),
        np.clip(x[:, None] + ring.real, 0, mask.shape[1] - 1).round().astype(int),
    ]
    normals = np.exp(0.5j * np.angle((on_walls**2).sum(axis=1)))  # squared, the two walls' slopes agree
    return (x + 1j * y).astype(np.complex64), (normals * widths[y, x]).astype(np.complex64)


def _profiles(picture: Floats, centres: NDArray[np.complex64], across: NDArray[np.complex64]) -> Floats:
    """The picture across each section, averaged over a short piece of the vessel."""
    places = (centres[:, None] + across[:, None] * (_ACROSS + np.complex64(1j) * shift) for shift in _ALONG)
    return np.mean([cv2.remap(picture, at.real.copy(), at.imag.copy(), cv2.INTER_LINEAR) for at in places], axis=0)


def _width_at_half_depth(profiles: Floats) -> Floats:
    """In samples, and NaN where there is no dark line. Each wall is sought from outside, past any central reflex."""
    middle = len(_ACROSS) // 2
    floor = profiles[:, _BACKGROUND:-_BACKGROUND].min(axis=1, keepdims=True)
    total, rows = np.zeros(len(profiles), np.float32), np.arange(len(profiles))
    for side in (profiles[:, : middle + 1], profiles[:, : middle - 1 : -1]):
        above = side - (side[:, :_BACKGROUND].mean(axis=1, keepdims=True) + floor) / 2
        wall = _BACKGROUND + (above[:, _BACKGROUND:] < 0).argmax(axis=1)
        before, after = above[rows, wall - 1], above[rows, wall]
        is_wall = (before >= 0) & (after < 0)
        total += np.where(is_wall, middle - wall - after / np.where(is_wall, before - after, 1), np.nan)
    return total


def width_ratios(mask: Mask, photograph: NDArray[np.uint8], fov_diameter: float) -> Floats:
    """The mask's width over the visible width, at up to 2,000 sections of vessels wider than 1/200 of the FOV.

    The visible width is the full width at half depth of the green channel's logarithm, with each side's background
    taken one width from the centre. It is a yardstick for sharp photographs only, since blur widens it.

    Args:
        mask: the vessels, on the photograph's grid.
        photograph: 8-bit RGB.
        fov_diameter: in pixels.
    """
    thinnest = _THINNEST * fov_diameter
    centres, across = _sections(np.ascontiguousarray(mask), thinnest)
    if not len(centres):
        return np.zeros(0, np.float32)
    drawn = _width_at_half_depth(-_profiles(mask.astype(np.float32), centres, across))
    visible = _width_at_half_depth(_profiles(np.log1p(photograph[..., 1], dtype=np.float32), centres, across))
    pixels_per_sample = np.abs(across) * (_ACROSS[1] - _ACROSS[0])
    is_wide = np.sqrt(drawn * visible) * pixels_per_sample > thinnest  # choosing by either alone would bias the ratio
    return drawn[is_wide] / visible[is_wide]
