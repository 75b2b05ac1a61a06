"""Choose the working scale where the FOV does not tell it: in crops, ultra-wide-field photographs and mosaics."""

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.imaging.fov import Points, diameter_of
from monai_vessel.imaging.frame import Frame, resize

_USUAL = 380.0  # px across an ordinary FOV at which a ridge filter of _SIGMA responds most
_SIGMA = 1.2
_SCALES = 2 ** (np.arange(-5, 7) / 2)
_USUAL_ANGLES = (30, 55)  # degrees, which the models have learned at one scale
_ORDINARY = (0.6, 1.6)  # the estimates for ordinary photographs lie between these


def is_round(outline: Points) -> bool:
    """Whether a convex outline follows its smallest enclosing circle for at least a quarter of that circle."""
    centre, radius = cv2.minEnclosingCircle(outline.astype(np.float32))
    following = np.roll(outline, -1, axis=0)
    on_circle = np.hypot(*((outline + following) / 2 - centre).T) > 0.975 * radius
    return bool(np.hypot(*(following - outline).T)[on_circle].sum() > np.pi / 2 * radius)


def _ridge_strength(brightness: NDArray[np.float32]) -> float:
    """How strongly the clearest dark lines of about two ``_SIGMA`` across stand out."""
    smooth = cv2.GaussianBlur(brightness, (0, 0), _SIGMA)
    xx, yy, xy = (cv2.Sobel(smooth, cv2.CV_32F, *orders) for orders in ((2, 0), (0, 2), (1, 1)))
    mean, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    slope = cv2.magnitude(cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1)) / 2
    # This is high on lines, and low on spots and edges.
    return float(np.percentile(mean + spread - np.abs(mean - spread) - slope, 99))


def vessel_scale(photograph: NDArray[np.uint8], frame: Frame) -> float:
    """How many times thinner the main vessels are, for the FOV's size, than in an ordinary photograph.

    It looks at the middle of the FOV, away from eyelids and lashes, and takes the scale at which lines stand out most.
    """
    top, left, rows, columns = frame.box
    middle = photograph[
        top + rows // 6 : top + rows - rows // 6, left + columns // 6 : left + columns - columns // 6, 1
    ]
    zooms = _SCALES * _USUAL / diameter_of(frame.outline)
    shapes = [(round(len(middle) * zoom), round(middle.shape[1] * zoom)) for zoom in zooms]
    strengths = [
        _ridge_strength(np.log(resize(middle, shape).astype(np.float32) + 10))
        if min(shape) > 16 and zoom < 1.5
        else 0.0
        for shape, zoom in zip(shapes, zooms, strict=True)
    ]
    favoured = strengths * _SCALES**0.45  # so that the macula and large lesions do not count as wide vessels
    if favoured.max() <= 0:
        return 1.0
    weights = np.clip(favoured / favoured.max() - 0.85, 0, None)  # the peak is broad
    return float(np.exp(np.average(np.log(_SCALES), weights=weights)))


def automatic_scale(photograph: NDArray[np.uint8], frame: Frame, angle_of_view: float | None = None) -> float:
    """The angle of view over 45 degrees, if it is known and unusual.

    Without an angle it is 1 for a round FOV, and for any other with vessels of the usual width; else it follows from
    :func:`vessel_scale`.
    """
    if angle_of_view and not _USUAL_ANGLES[0] <= angle_of_view <= _USUAL_ANGLES[1]:
        return min(angle_of_view / 45, 4.0)
    if is_round(frame.outline):
        return 1.0
    scale = vessel_scale(photograph, frame)
    if scale < _ORDINARY[0]:  # the few vessels of a crop give a rough estimate, which is trusted only half way
        return float(np.sqrt(scale * _ORDINARY[0]))
    return 1.0 if scale < _ORDINARY[1] else min(scale, 4.0)
