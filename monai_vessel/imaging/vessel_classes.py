"""Divide a mask of vessels into arteries and veins."""

from collections.abc import Mapping

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.imaging.frame import Frame
from monai_vessel.imaging.thinning import thin
from monai_vessel.imaging.trees import links
from monai_vessel.structures import VESSEL, VESSEL_CLASSES, Mask, Masks

_OWN_SAY = 0.6  # of a pixel's own lean, beside its stretch's. It parts an artery and a vein that run side by side
_NEIGHBOURS = 20.0  # pixels of a stretch's own votes that the stretch which continues it is worth
_JUNCTION = 7  # px; junctions within this distance are one
_FORK = 0.3  # of that worth, for a branch that leaves at any angle
_ROUNDS = 6
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_WIDEST_CROSSING = 7  # px, across which two pieces of one class are joined


def _voted(lean: NDArray[np.float32], vessels: Mask) -> NDArray[np.float32]:
    """For each pixel, the lean of the nearest stretch of vessel between junctions: 1 for artery, and -1 for vein."""
    line = thin(vessels).view(np.uint8)
    junctions = cv2.dilate(((cv2.boxFilter(line, -1, (3, 3), normalize=False) > 3) & line).astype(np.uint8), None)
    stretches = line > junctions
    if not stretches.any():
        return lean
    nearest = cv2.distanceTransformWithLabels((~stretches).view(np.uint8), cv2.DIST_L2, 3)[1]
    points = np.flatnonzero(stretches)
    own = nearest.ravel()[points]
    votes, lengths = np.bincount(own, lean.ravel()[points]), np.bincount(own)

    # Each stretch's direction away from each junction that it reaches.
    meetings = cv2.connectedComponents(cv2.dilate(junctions, np.ones((_JUNCTION, _JUNCTION))))[1].ravel()[points]
    y, x = np.divmod(points, line.shape[1])
    places = x + 1j * y
    ends, end_of = np.unique((meetings * len(votes) + own)[meetings > 0], return_inverse=True)
    meeting, stretch = np.divmod(ends, len(votes))
    tips = _means(end_of, places[meetings > 0])
    away = tips - _means(meeting, tips)[meeting] + 1e-6
    first, second = np.nonzero((meeting[:, None] == meeting) & (stretch[:, None] != stretch))
    straightness = -np.cos(np.angle(away[first] / away[second]))
    is_fork = np.bincount(meeting)[meeting[first]] <= 3
    weights = _NEIGHBOURS * np.where(is_fork, _FORK + np.clip(straightness, 0, 1), np.clip(2 * straightness - 1, 0, 1))

    leans = votes / np.maximum(lengths, 1)
    totals = np.maximum(lengths + np.bincount(stretch[first], weights, len(votes)), 1)
    for _ in range(_ROUNDS):
        leans = (votes + np.bincount(stretch[first], weights * leans[stretch[second]], len(votes))) / totals
    return leans.astype(np.float32)[nearest]


def _means(groups: NDArray[np.intp], places: NDArray[np.complex128]) -> NDArray[np.complex128]:
    sums = np.bincount(groups, places.real) + 1j * np.bincount(groups, places.imag)
    return np.asarray(sums / np.maximum(np.bincount(groups), 1))


def classified(
    probabilities: Mapping[str, NDArray[np.float32]], vessels: Mask, frame: Frame, thresholds: Mapping[str, float]
) -> dict[str, Mask]:
    """Arteries and veins that together are ``vessels``.

    Args:
        probabilities: of each class, on the working grid.
        vessels: on the photograph's grid.
        frame: the way from one to the other.
        thresholds: what both classes have to reach for a crossing to be wider than a pixel.
    """
    artery, vein = (probabilities[name] for name in VESSEL_CLASSES)
    inside, lean = frame.apply(vessels) > 0.25, artery - vein
    is_artery = _voted(lean, inside) + _OWN_SAY * lean > 0
    classes = inside & is_artery, inside & ~is_artery
    passages = np.zeros(inside.shape, np.uint8)
    for own in classes:
        near = cv2.dilate(own.view(np.uint8), np.ones((_WIDEST_CROSSING, _WIDEST_CROSSING))).view(np.bool_)
        passages.ravel()[links(own, near & inside)] = 1
    both = cv2.dilate(passages, _CROSS).view(np.bool_) & (artery >= thresholds["artery"]) & (vein >= thresholds["vein"])
    both |= passages.view(np.bool_)
    codes = frame.restore(np.where(both, 3, 2 - is_artery).astype(np.uint8), nearest=True)
    return {"artery": vessels & (codes != 2), "vein": vessels & (codes != 1)}


def fitted(masks: Masks) -> dict[str, Mask]:
    """The arteries and veins of some masks, cut to their vessels and extended over the rest of those.

    A new piece of vessel takes the class that it branches from or, if it touches none, the nearest.
    """
    from skimage.segmentation import watershed  # it is slow to import, and only corrections need it

    vessels = masks[VESSEL]
    artery, vein = (masks[name] & vessels for name in VESSEL_CLASSES)
    codes = artery.view(np.uint8) + 2 * vein.view(np.uint8)
    if (new := vessels & (codes == 0)).any() and (known := artery ^ vein).any():
        reach = cv2.dilate(new.view(np.uint8), np.ones((3, 3))).view(np.bool_) & (new | known)
        codes[new] = watershed(np.zeros_like(codes), codes * reach, connectivity=2, mask=reach)[new]
        if (apart := vessels & (codes == 0)).any():
            nearest = cv2.distanceTransformWithLabels(
                (~known).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
            )[1]
            codes[apart] = codes[known][nearest[apart] - 1]
    return {"artery": codes & 1 > 0, "vein": codes & 2 > 0}
