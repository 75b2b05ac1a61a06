"""From a map of probabilities to whole trees of vessels, with their walls where the photograph shows them.

A pixel's probability mixes two doubts: whether there is a vessel, and whether the pixel lies within its walls. One
threshold cannot settle both. Low enough for faint vessels, it moves every wall outwards.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.imaging.fov import diameter_of
from monai_vessel.imaging.frame import Frame, resize
from monai_vessel.imaging.thinning import thin
from monai_vessel.structures import Mask

_NEARBY = np.ones((5, 5), np.uint8)  # reaches from a wall to where its vessel is sure
_FAINTEST_LINK = 0.4  # of the threshold
_SHORTEST = 1 / 30  # of the FOV's diameter
_AT_WALL = 80  # heights are enlarged as 8-bit levels, which is several times faster
_LINK = 1.5  # the height at which a line of single pixels stays whole when it is resampled


def links(mask: Mask, passable: Mask) -> NDArray[np.intp]:
    """The flat indices of lines, one pixel wide and within ``passable``, that join separate parts of a mask."""
    lines = thin(passable | mask, anchors=mask) > mask
    count, line_of = cv2.connectedComponents(lines.view(np.uint8))
    parts = cv2.connectedComponents(mask.view(np.uint8))[1]
    points = np.flatnonzero(lines)
    own = line_of.ravel()[points]
    y, x = np.divmod(points, mask.shape[1])
    down, across = np.mgrid[-1:2, -1:2].reshape(2, 9, 1)
    touched = parts[np.clip(y + down, 0, len(mask) - 1), np.clip(x + across, 0, mask.shape[1] - 1)]
    pairs = np.unique(np.stack([np.broadcast_to(own, touched.shape)[touched > 0], touched[touched > 0]]), axis=1)
    return points[np.bincount(pairs[0], minlength=count)[own] > 1]


def heights(probability: NDArray[np.float32], threshold: float, wall: float, diameter: float) -> NDArray[np.float32]:
    """A map that is at least ``wall`` inside the vessels, and smooth enough to be resampled before it is cut there.

    There is a vessel where the probability reaches ``threshold``. Its walls are where the probability has fallen to
    ``wall`` times its height nearby. Pieces are joined across gaps that keep 40% of the threshold, and a piece that
    then spans less than 1/30 of the field of view is dropped.

    Args:
        probability: (rows, columns).
        threshold: from 0 to 1.
        wall: from 0 to 1.
        diameter: of the field of view, in pixels.
    """
    peak = cv2.dilate(probability, _NEARBY)
    relative = np.divide(probability, peak, out=np.zeros_like(peak), where=peak >= threshold)
    relative.ravel()[links(relative >= wall, probability >= _FAINTEST_LINK * threshold)] = _LINK
    inside = relative >= wall
    count, parts = cv2.connectedComponents(inside.view(np.uint8))
    points = np.flatnonzero(inside)
    own = parts.ravel()[points]
    spans = np.zeros((2, count))
    for span, axis in zip(spans, np.divmod(points, inside.shape[1]), strict=True):
        first, last = np.full(count, inside.size), np.zeros(count, int)
        np.minimum.at(first, own, axis)
        np.maximum.at(last, own, axis)
        span[:] = last - first + 1
    relative.ravel()[points[(np.hypot(*spans) < _SHORTEST * diameter)[own]]] = 0
    return relative


def whole_trees(probability: NDArray[np.float32], frame: Frame, threshold: float, wall: float) -> Mask:
    """The vessels on the photograph's grid, from their probability on the working grid. See :func:`heights`."""
    if frame.box[2] < len(probability):  # lines of single pixels would not survive shrinking
        probability = resize(probability, frame.box[2:])
    diameter = diameter_of(frame.outline) * len(probability) / frame.box[2]
    levels = cv2.convertScaleAbs(heights(probability, threshold, wall, diameter), alpha=_AT_WALL / wall)
    return frame.restore(levels) >= _AT_WALL
