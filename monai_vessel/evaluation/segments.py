"""Cut a reference skeleton into the short segments that skeletal similarity scores."""

import cv2
import numpy as np
from numpy.typing import NDArray

_SHORTEST = 4
_NOMINAL = 15


def _walk(pixels: list[int], around: list[int]) -> list[int]:
    """The pixels of an unbranched curve in order, from its first end point or, for a loop, its first pixel."""
    left = set(pixels)
    path = [next((pixel for pixel in pixels if sum(pixel + step in left for step in around) == 1), pixels[0])]
    left.remove(path[0])
    while left:
        path.append(next(path[-1] + step for step in around if path[-1] + step in left))
        left.remove(path[-1])
    return path


def number_segments(skeleton: NDArray[np.bool_]) -> NDArray[np.int32]:
    """Each skeleton pixel's segment, from 1, or 0 for none. The result depends on the order of visits: row by row.

    The skeleton must not touch the array's edge.
    """
    width = skeleton.shape[1]
    around = [row * width + column for row in (-1, 0, 1) for column in (-1, 0, 1) if row or column]
    curves = skeleton.astype(np.uint8)
    flat = curves.ravel()
    points = np.flatnonzero(flat)
    junctions = []
    for point in points[flat[points[:, None] + around].sum(axis=1) > 2]:
        if flat[point + around].sum() > 2:  # an earlier erasure may have made it an ordinary pixel
            flat[point] = 0
            junctions.append(point)

    points = np.flatnonzero(flat)
    pieces: dict[int, list[int]] = {}
    for point, piece in zip(points.tolist(), cv2.connectedComponents(curves)[1].ravel()[points].tolist(), strict=True):
        pieces.setdefault(piece, []).append(point)
    survivors = [pixels for pixels in pieces.values() if len(pixels) >= _SHORTEST]

    numbers = np.zeros(flat.shape, np.int32)
    highest = len(survivors)
    for number, pixels in enumerate(survivors, 1):
        numbers[pixels] = number
        if (cuts := len(pixels) // _NOMINAL) >= 2:
            run, path = int(len(pixels) / cuts + 0.5), _walk(pixels, around)
            for start in range(0, (cuts - 1) * run, run):
                highest += 1
                numbers[path[start : start + run]] = highest
    for point in junctions:
        numbers[point] = numbers[point + around].max()
    return numbers.reshape(skeleton.shape)
