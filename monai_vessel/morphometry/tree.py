"""A mask's vessels as centre lines: in segments between junctions, and as whole vessels that run through them."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from monai_vessel.morphometry.centre_lines import Floats, Lines, Places, centre_lines
from monai_vessel.morphometry.graph import Groups, Indices, VesselGraph
from monai_vessel.morphometry.grid import DIAMETER

_LONGEST_GAP = DIAMETER / 40
_MOST_CHANGE = 0.65  # of the turn in radians plus the logarithm of the ratio of widths, for a vessel to go on


def _close_pairs(places: Places, reach: float) -> Iterator[Indices]:
    """The indices of every two points within ``reach`` of each other, as arrays of two rows."""
    order = np.argsort(places.real)
    for offset in range(1, len(order)):
        steps = places[order[offset:]] - places[order[:-offset]]
        if steps.real.min() > reach:
            return
        near = np.flatnonzero(np.abs(steps) <= reach)
        yield np.array([order[near], order[near + offset]])


class Tree:
    """The vessels of one mask, in the pixels of its grid. Segment ``i`` has the ends ``2 i`` and ``2 i + 1``.

    Args:
        graph: with at least one chain.
        cover: the mask that the graph is of, from 0 to 255.
        zoom: the size of the photograph's pixels on the grid.
    """

    def __init__(self, graph: VesselGraph, cover: NDArray[np.uint8], zoom: float) -> None:
        self.lines, self.widths = centre_lines(graph, cover, zoom)
        self.mean_widths = self.lines.total(self.widths) / self.lines.counts
        self.nodes = np.array([chain.nodes for chain in graph.chains]).ravel()
        """The junction or tip at each end."""
        self.degrees = np.bincount(self.nodes)[self.nodes]
        """How many ends meet there."""
        self.end_points = np.column_stack([self.lines.first, self.lines.last]).ravel()
        """Each end's index among the points of ``lines``."""
        self.places = self.lines.points[self.end_points]
        """Where each end lies."""
        self._radii = graph.radii[[chain.pixels[end] for chain in graph.chains for end in (0, -1)]]

    @property
    def branch_points(self) -> Places:
        """Where three or more segments meet."""
        ends = np.unique(self.nodes, return_index=True)[1]
        return self.places[ends[self.degrees[ends] > 2]]

    @property
    def components(self) -> int:
        """How many separate pieces the segments make."""
        groups = Groups()
        for first, last in self.nodes.reshape(-1, 2).tolist():
            groups.join(first, last)
        return len(set(map(groups.lead, self.nodes.tolist())))

    def _inside(self, distances: Floats) -> Places:
        """The point so far into its segment, for each end."""
        segment, is_last = np.divmod(np.arange(len(self.nodes)), 2)
        return self.lines.at(segment, np.where(is_last, self.lines.lengths[segment] - distances, distances))

    @cached_property
    def headings(self) -> Places:
        """The direction in which each end's segment leaves it, just outside any junction, as a unit vector."""
        lengths = self.lines.lengths.repeat(2)
        near, far = np.minimum(2 * self._radii, lengths / 3), np.minimum(6 * self._radii + 6, lengths)
        return np.asarray(np.exp(1j * np.angle(self._inside(far) - self._inside(near))))

    @cached_property
    def partners(self) -> Indices:
        """For each end, the end with which its vessel goes on, past a junction or across a gap; or -1."""
        a, b = np.hstack([np.zeros((2, 0), np.intp), *_close_pairs(self.places, _LONGEST_GAP)])
        gap, is_gap = self.places[b] - self.places[a], (self.degrees[a] == 1) & (self.degrees[b] == 1)
        widths = np.log(np.maximum(self.mean_widths, 1)).repeat(2)
        turn = np.abs(np.angle(-self.headings[a] * self.headings[b].conj()))
        sidestep = np.abs(np.angle(gap * (self.headings[b] - self.headings[a]).conj()))
        change = np.maximum(turn, sidestep * is_gap) + np.abs(widths[a] - widths[b])
        possible = np.flatnonzero((is_gap | (self.nodes[a] == self.nodes[b])) & (change < _MOST_CHANGE))
        partners, best_first = np.full(len(self.nodes), -1), possible[np.argsort(change[possible])]
        for first, second in zip(a[best_first].tolist(), b[best_first].tolist(), strict=True):
            if partners[first] < 0 and partners[second] < 0:
                partners[[first, second]] = second, first
        return partners

    @cached_property
    def vessels(self) -> Lines:
        """The whole vessels. They pass each junction in a straight line, as a centre line bends towards a branch."""
        lines, partners = self.lines, self.partners.tolist()
        cuts = (self.partners >= 0) * np.minimum(1.5 * self._radii, lines.counts.repeat(2) // 3).astype(int)
        is_taken, runs, counts = [False] * len(lines.counts), [], []
        for end in np.argsort(self.partners >= 0, kind="stable").tolist():  # what is left after free ends is rings
            count = 0
            while end >= 0 and not is_taken[segment := end // 2]:
                run = np.arange(lines.first[segment] + cuts[2 * segment], lines.last[segment] + 1 - cuts[end | 1])
                runs.append(run[::-1] if end % 2 else run)
                is_taken[segment], count, end = True, count + len(run), partners[end ^ 1]
            counts += [count] * bool(count)
        return Lines(lines.points[np.concatenate(runs)], np.array(counts)).resampled()
