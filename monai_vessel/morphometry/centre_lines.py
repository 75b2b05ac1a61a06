"""Smooth, sub-pixel centre lines with their widths. All of a mask's lines are held end to end, and handled at once."""

from itertools import chain, pairwise
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.morphometry.graph import VesselGraph

Floats = NDArray[np.float64]
Places = NDArray[np.complex128]
_RAY = (np.arange(24, dtype=np.float32) + 0.5) / 24
_RAYS_AT_ONCE = 8192


class Lines:
    """Polylines of x + iy points, each with two or more."""

    def __init__(self, points: Places, counts: NDArray[np.intp]) -> None:
        self.points, self.counts = points, counts
        self.last = np.cumsum(counts) - 1
        self.first = self.last - counts + 1
        self.line = np.repeat(np.arange(len(counts)), counts)
        """Which line each point belongs to."""
        self.steps = np.diff(points, append=points[-1])
        self.steps[self.last] = 0
        self.lengths = self.total(np.abs(self.steps))
        gaps = np.abs(self.steps) + 1e-9
        self._odometer = np.cumsum(gaps) - gaps
        self.along = self._odometer - self._odometer[self.first][self.line]
        """Each point's distance from its line's start."""
        self._turns: dict[float, tuple[Lines, Floats]] = {}

    def total(self, values: NDArray[Any]) -> Floats:
        """Each line's sum of a value that its points have."""
        return np.bincount(self.line, values).astype(np.float64)

    def at(self, line: NDArray[np.intp], along: Floats, values: NDArray[Any] | None = None) -> NDArray[Any]:
        """The points, or else their ``values``, at distances along lines."""
        places = self._odometer[self.first[line]] + np.clip(along, 0, self.lengths[line])
        return np.interp(places, self._odometer, self.points if values is None else values)

    def runs(self, chosen: NDArray[np.bool_]) -> list[NDArray[np.intp]]:
        """The indices of each unbroken stretch of two or more chosen points of a line."""
        indices = np.flatnonzero(chosen)
        breaks = np.flatnonzero(np.diff(indices + self.line[indices]) > 1) + 1
        return [run for run in np.split(indices, breaks) if len(run) > 1]

    def resampled(self, cut_start: Floats | float = 0.0, cut_end: Floats | float = 0.0, step: float = 1) -> "Lines":
        """With points about ``step`` apart, in whatever direction a line runs, and less so much at each end."""
        lengths = self.lengths - cut_start - cut_end
        counts = np.maximum(np.rint(lengths / step).astype(np.intp), 1) + 1
        line = np.repeat(np.arange(len(counts)), counts)
        index = np.arange(len(line)) - (np.cumsum(counts) - counts)[line]
        return Lines(self.at(line, (cut_start + 0 * lengths)[line] + index * (lengths / (counts - 1))[line]), counts)

    def smoothed(self, sigma: float) -> "Lines":
        """Filtered by ``2 G - G*G``, which unlike a Gaussian G does not cut corners off bends. The ends stay put."""
        reach = int(4 * sigma)
        narrow, wide = (cv2.getGaussianKernel(2 * reach + 1, s)[:, 0] for s in (sigma, sigma * 2**0.5))
        padded = self.counts + 2 * reach
        line = np.repeat(np.arange(len(padded)), padded)
        index = np.arange(len(line)) - (np.cumsum(padded) - padded)[line] - reach
        # Each line is extended past its ends by repeated point reflection.
        span, first = (self.counts - 1)[line], self.first[line]
        laps, rest = np.divmod(index + span, 2 * span)
        offsets = np.sign(rest - span) * (self.points[first + np.abs(rest - span)] - self.points[first])
        extended = self.points[first] + offsets + 2 * laps * (self.points[first + span] - self.points[first])
        filtered = cv2.sepFilter2D(extended.view(np.float64).reshape(1, -1, 2), -1, 2 * narrow - wide, np.ones(1))
        return Lines(filtered.ravel().view(np.complex128)[(index >= 0) & (index <= span)], self.counts)

    def turns(self, sigma: float) -> tuple["Lines", Floats]:
        """The lines smoothed over ``sigma`` pixels, and the change of direction at each of their points, in radians."""
        if sigma not in self._turns:
            smooth = self.resampled(step=sigma / 4).smoothed(4)
            turns = smooth.steps * np.roll(smooth.steps, 1).conj()
            self._turns[sigma] = smooth, np.abs(np.angle(turns)) * (turns != 0)
        return self._turns[sigma]

    def tangents(self) -> Places:
        """Unit vectors."""
        return np.asarray(np.exp(1j * np.angle(self.steps + np.roll(self.steps, 1))))


def _to_wall(mask: NDArray[np.uint8], starts: Places, rays: Places) -> Floats:
    """How far each ray runs inside the mask, interpolated linearly; NaN if it never leaves."""
    distances = []
    for first in range(0, len(starts), _RAYS_AT_ONCE):
        start, ray = (values[first : first + _RAYS_AT_ONCE].astype(np.complex64) for values in (starts, rays))
        places = (start + ray * _RAY[:, None]).view(np.float32).reshape(len(_RAY), -1, 2)
        cover = cv2.remap(mask, places, None, cv2.INTER_LINEAR)
        for before, row in pairwise(cover):  # the running minimum stops a ray from counting the next vessel
            np.minimum(before, row, out=row)
        inside = cover.sum(axis=0, dtype=np.uint16) / (255 * len(_RAY))
        distances.append(np.where(cover[-1] < 64, inside * np.abs(ray), np.nan))
    return np.concatenate(distances)


def centre_lines(graph: VesselGraph, mask: NDArray[np.uint8], zoom: float) -> tuple[Lines, Floats]:
    """A line for each of the graph's chains, from junction or tip to junction or tip, and the width at each point.

    Args:
        graph: with at least one chain.
        mask: how much of each pixel is vessel, from 0 to 255.
        zoom: the size of the photograph's pixels, whose steps must not add to a length.
    """
    pixels = np.fromiter(chain.from_iterable(each.pixels for each in graph.chains), np.intp)
    raw = Lines(graph.points[pixels], np.array([len(each.pixels) for each in graph.chains]))
    radii = graph.radii[pixels]
    sigma = max(3.0, 3 * zoom, 0.8 * float(radii.mean()))
    nodes = np.array([each.nodes for each in graph.chains]).T
    is_tip = np.bincount(nodes.ravel())[nodes] == 1
    mean_radius = raw.total(radii) / raw.counts

    # Thinning bends the last bit of a free end into a corner, so that bit is cut off, and later drawn straight.
    cuts = is_tip * np.minimum(1.5 * mean_radius, raw.lengths / 4)
    lines = raw.resampled(*cuts)
    radius = raw.at(lines.line, lines.along + cuts[0][lines.line], radii)
    lines = lines.smoothed(sigma)

    normals = 1j * lines.tangents()
    left, right = (_to_wall(mask, lines.points, side * normals * (1.6 * radius + 2)) for side in (1, -1))
    clearance = ~is_tip * 1.5 * radii[np.array([raw.first, raw.last])]  # a junction has no width to measure
    is_clear = np.isfinite(left + right) & (lines.along >= clearance[0][lines.line])
    is_clear &= lines.lengths[lines.line] - lines.along >= clearance[1][lines.line] - 1e-6
    clear_points = lines.total(is_clear)
    mean_width = lines.total(np.where(is_clear, left + right, 0)) / np.maximum(clear_points, 1)
    narrowest = 2 * np.minimum.reduceat(radii, raw.first) - 1
    widths = np.where(is_clear, left + right, np.where(clear_points > 0, mean_width, narrowest)[lines.line])
    centred = Lines(lines.points + np.where(is_clear, (left - right) / 2, 0) * normals, lines.counts).smoothed(sigma)

    every, look_back = np.arange(len(raw.counts)), np.maximum(mean_radius / 2 + 3, 7)
    ends = centred.points[np.array([centred.first, centred.last])]
    behind = np.array([centred.at(every, look_back), centred.at(every, centred.lengths - look_back)])
    headings = np.exp(1j * np.angle(ends - behind))
    beyond = _to_wall(mask, ends.ravel(), (headings * (cuts + 2 * mean_radius + 3)).ravel()).reshape(2, -1)
    tips = ends + headings * is_tip * np.where(np.isfinite(beyond), beyond, cuts)
    places = np.column_stack([centred.first, centred.last + 1]).ravel()
    whole = Lines(np.insert(centred.points, places, tips.T.ravel()), centred.counts + 2)
    even = whole.resampled()
    return even, centred.at(even.line, even.along - np.abs(tips[0] - ends[0])[even.line], widths)
