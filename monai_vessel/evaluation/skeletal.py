"""Skeletal similarity: rSe, rSp and rAcc (Yan, Yang and Cheng 2018).

The published values depend on details that look arbitrary: pixels are visited column by column, and curves are fitted
in absolute, 1-based coordinates. Changing either breaks comparison with the literature.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.evaluation.pixels import Floats, ratio
from monai_vessel.evaluation.segments import number_segments
from monai_vessel.evaluation.topology import Mask, Vessels, dilate
from monai_vessel.imaging.layout import transposed

_RADIUS = 2  # the largest search radius, and the margin that every array here gets
Indices = NDArray[np.intp]


def _thickness(mask: Mask, points: Indices) -> Floats:
    """The distance from each point to the mask's background."""
    distance = cv2.distanceTransform(np.ascontiguousarray(mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    rows, columns = np.divmod(points, mask.shape[0] + 2 * _RADIUS)
    at_points = distance[columns - _RADIUS, rows - _RADIUS].astype(np.float64)
    return np.sqrt(np.rint(np.minimum(at_points, max(mask.shape)) ** 2))


def _by_columns(mask: Mask) -> Mask:
    """Transposed, so that flat order is column by column, and with a margin."""
    return np.pad(transposed(mask), _RADIUS)


def _cubic(x: Indices, y: Indices) -> Floats:
    """The three leading coefficients of a least-squares cubic, once each repeat of an abscissa is nudged by 0.01."""
    repeats = np.tril(x[:, None] == x, -1).sum(axis=1)
    powers = np.vander(x + 0.01 * repeats, 4)
    scale = np.linalg.norm(powers, axis=0)
    return np.asarray(np.linalg.lstsq(powers / scale, y, rcond=1e-15)[0] / scale)[:3]


def _curve_similarity(kept: Indices, segment: Indices, width: int) -> float:
    ours, theirs = (np.array(np.divmod(points, width)) + 1 - _RADIUS for points in (kept, segment))  # column, row
    if len(set(ours[1].tolist())) > len(set(ours[0].tolist())):
        ours, theirs = ours[::-1], theirs[::-1]
    u, v = _cubic(*ours), _cubic(*theirs)
    return float(abs(u @ v) / ((np.linalg.norm(u) + 1e-10) * np.linalg.norm(v + 1e-10)))


def _grouped(groups: Indices, members: Indices) -> dict[int, Indices]:
    order = np.lexsort((members, groups))
    names, starts = np.unique(groups[order], return_index=True)
    return dict(zip(names.tolist(), np.split(members[order], starts[1:]), strict=False))


def _matches(candidates: Indices, numbers: NDArray[np.int32], radii: NDArray[np.uint8]) -> dict[int, Indices]:
    """For each segment, the candidates (by position) that lie in its zone and have one of its pixels as the nearest."""
    rows, columns = np.mgrid[-_RADIUS : _RADIUS + 1, -_RADIUS : _RADIUS + 1].reshape(2, -1)
    squared = rows**2 + columns**2
    neighbours = candidates[:, None] + rows * numbers.shape[1] + columns
    radius, number = radii.ravel()[neighbours], numbers.ravel()[neighbours]
    distance = np.where(radius > 0, squared, 99)
    pairs = number.astype(np.int64) * len(candidates) + np.arange(len(candidates))[:, None]
    nearest = pairs[(distance == distance.min(axis=1, keepdims=True)) & (number > 0)]
    in_zone = pairs[distance < (radius + 1) ** 2]
    return _grouped(*np.divmod(np.intersect1d(nearest, in_zone), max(len(candidates), 1)))


def skeletal_similarity(prediction: Vessels, label: Vessels, fov: Mask, alpha: float = 0.2) -> dict[str, float]:
    """rSe, rSp and rAcc. ``alpha`` weighs thickness against curve shape. Without a segment to score, rSe is NaN."""
    skeleton, inside = _by_columns(label.skeleton), _by_columns(fov)
    points = np.flatnonzero(skeleton)
    thickness = _thickness(label.mask, points)
    radius = np.full(len(points), float(_RADIUS))  # thin vessels get the widest search
    if len(points) and np.ptp(thickness):
        radius = np.minimum(radius, np.ceil((thickness.max() - thickness + 0.0001) / (np.ptp(thickness) / _RADIUS)))
    radii = np.zeros(skeleton.shape, np.uint8)
    radii.ravel()[points] = radius
    zone = inside & np.any([dilate(radii == r, (r + 1) ** 2 - 1) for r in range(1, _RADIUS + 1)], axis=0)

    numbers = number_segments(skeleton) * inside
    segments = _grouped(numbers.ravel()[points].astype(np.intp), np.arange(len(points)))
    segments.pop(0, None)
    candidates = np.flatnonzero(_by_columns(prediction.skeleton) & zone)
    candidate_thickness = _thickness(prediction.mask, candidates)
    total = 0.0
    for number, kept in _matches(candidates, numbers, radii).items():
        own = segments[number]
        if len(kept) > max(0.6 * len(own), 3):
            curve = _curve_similarity(candidates[kept], points[own], skeleton.shape[1])
            width = max(0, 1 - abs(thickness[own].mean() - candidate_thickness[kept].mean()) / radius[own].mean())
            total += len(own) * ((1 - alpha) * curve + alpha * width)
    similarity = float(ratio(total, sum(map(len, segments.values()))))

    background = inside & ~zone & ~_by_columns(label.mask)
    negatives, everything = np.count_nonzero(background), np.count_nonzero(inside)
    true_negatives = np.count_nonzero(background & ~_by_columns(prediction.mask))
    return {
        "rse": similarity,
        "rsp": float(ratio(true_negatives, negatives)),
        "racc": float(ratio(similarity * (everything - negatives) + true_negatives, everything)),
    }
