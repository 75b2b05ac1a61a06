"""What a photograph itself shows of its quality. No vessel model has a say in it."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.imaging import Frame
from monai_vessel.imaging.frame import resize
from monai_vessel.imaging.landmarks import ZONE_RADII, Disc
from monai_vessel.structures import Mask

Floats = NDArray[np.float32]

_DIAMETER = 512
_RIM = np.ones((15, 15), np.uint8)  # the widest filter reaches half as far
_TILES = 12
_COARSE = 64  # px across, for light and colour


def _second_derivatives(picture: Floats, sigma: float) -> tuple[Floats, Floats]:
    """The mean of the two principal curvatures, which is positive in what is dark, and half their difference."""
    smooth = cv2.GaussianBlur(picture, (6 * round(sigma) + 1,) * 2, sigma)
    xx, yy, xy = (cv2.Sobel(smooth, -1, *orders, scale=sigma**2 / 8) for orders in ((2, 0), (0, 2), (1, 1)))
    return xx + yy, cv2.magnitude(xx - yy, 2 * xy)


def _visibility(curvature: Floats, inside: Mask) -> float:
    """The mean, over tiles, of the curvature's skewness. Dark lines raise it, and noise leaves it at 0."""
    squares = curvature * curvature * inside
    share, second, third = (
        resize(each, (_TILES, _TILES)) for each in (inside.astype(np.float32), squares, squares * curvature)
    )
    whole = (share > 0.6) & (second > 1e-12)
    return (
        float(np.mean((third[whole] * share[whole] ** 0.5 / second[whole] ** 1.5).clip(0, 1))) if whole.any() else 0.0
    )


def _of_lines(green: NDArray[np.uint8], inside: Mask) -> dict[str, float]:
    levels = cv2.LUT(green, np.log(np.arange(256, dtype=np.float32) + 5))
    (fine, _), (coarse, spread) = (_second_derivatives(levels, sigma) for sigma in (1, 2))
    ridges = 2 * np.minimum(coarse, spread)  # high on dark lines, and low on spots
    contrast = float(np.percentile(ridges[::2, ::2][inside[::2, ::2]], 97))
    clearest = inside & (ridges > max(contrast, 0))
    return {
        "vessel_contrast": max(contrast, 0.0),
        "sharpness": float(fine[clearest].sum() / coarse[clearest].sum()) if clearest.any() else 0.0,
        "visibility": _visibility(coarse, inside),
    }


def signals(photograph: NDArray[np.uint8], fov: Mask, disc: Disc | None = None) -> dict[str, float]:
    """Each signal of quality, at one size for every camera.

    Args:
        photograph: 8-bit RGB.
        fov: its field of view.
        disc: without it, ``disc_light`` is NaN.
    """
    frame = Frame.around(fov, _DIAMETER)
    picture, inside = frame.apply(photograph), frame.apply(fov.view(np.uint8), nearest=True)
    inner = cv2.erode(inside, _RIM, borderValue=0).view(np.bool_)
    inner = inner if inner[::2, ::2].any() else np.ones_like(inner)
    step = _DIAMETER // _COARSE
    red, green, blue = np.moveaxis(cv2.blur(picture, (step, step))[::step, ::step].astype(np.float32), 2, 0)
    seen = inner[::step, ::step] if inner[::step, ::step].any() else np.ones(green.shape, np.bool_)
    usual, pale = np.percentile(((blue + 5) / (red + 5))[seen], [25, 92])
    brightness = float(np.median(green[seen]))
    values = {"brightness": brightness / 255, "flare": float(pale - usual), "disc_light": math.nan}
    if disc:
        x, y = frame.locate(*np.mgrid[: len(inner) : step, : inner.shape[1] : step][::-1])
        radii = disc.distances(x + 1j * y)
        if (zone := seen & (radii >= ZONE_RADII[0]) & (radii <= ZONE_RADII[1])).any():
            values["disc_light"] = float(np.median(green[zone])) / max(brightness, 1)
    return values | _of_lines(cv2.extractChannel(picture, 1), inner)
