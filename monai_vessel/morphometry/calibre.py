"""The central retinal artery and vein equivalents (CRAE and CRVE) of Knudtson et al. 2003."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from monai_vessel.imaging.landmarks import ZONE_RADII, Disc
from monai_vessel.morphometry.graph import Groups
from monai_vessel.morphometry.tree import Tree

COEFFICIENTS = {"artery": 0.88, "vein": 0.95}
FEWEST, MOST = 4, 6
"""How many vessels make an equivalent."""
_INNER, _OUTER = ZONE_RADII[:2]
COUNTED_AT = 1.12
"""Disc diameters from the disc's centre. A vessel that forks before that leaves no trunk to measure in the zone."""
_LONG_ENOUGH = 0.15  # disc diameters; near its fork a trunk looks too wide, so a shorter one is followed past it
_AT_EDGE = 0.06  # disc diameters
_HIDDEN_UNTIL = 1.25  # disc diameters; a vessel that a crossing one hides at the count is seen again by here
_TWIG = 0.4  # of a vessel's width; a thinner side branch does not end a trunk


class Trunk(NamedTuple):
    """A vessel of zone B: its width, and the two ends of the stretch that was measured, as x + iy."""

    width: float
    start: complex
    end: complex


def equivalent(widths: Iterable[float], coefficient: float) -> float:
    """Join the widest with the narrowest as ``coefficient * hypot(a, b)``, until one is left. An odd one passes on.

    >>> round(equivalent([3, 4], 0.88), 2)
    4.4
    """
    left = sorted(widths)
    while len(left) > 1:
        joined = [coefficient * math.hypot(left[i], left[-1 - i]) for i in range(len(left) // 2)]
        left = sorted(joined + [left[len(left) // 2]] * (len(left) % 2))
    return left[0]


class _Pieces:
    """The parts of a tree's segments that lie in zone B, each from its inner end to its outer one."""

    def __init__(self, tree: Tree, disc: Disc) -> None:
        self.tree, lines = tree, tree.lines
        radii = disc.distances(lines.points)
        runs = lines.runs((radii >= _INNER) & (radii <= _OUTER))
        self.points = [run if radii[run[0]] < radii[run[-1]] else run[::-1] for run in runs]
        self.spans = [radii[points[[0, -1]]] for points in self.points]
        end_at = {point: end for end, point in enumerate(tree.end_points.tolist())}
        self.inner, self.outer = ([end_at.get(points[side], -1) for points in self.points] for side in (0, -1))
        """The tree's ends, or -1 at the zone's edge."""
        self.outer_ends = set(self.outer) - {-1}

    def _after(self, piece: int) -> list[int]:
        """The pieces that begin where one stops, or across its gap. The one that goes on from it is first."""
        tree, end = self.tree, self.outer[piece]
        meeting = [
            (start != tree.partners[end], -tree.mean_widths[start // 2], other)
            for other, start in enumerate(self.inner)
            if min(start, end) >= 0 and (tree.nodes[start] == tree.nodes[end] or start == tree.partners[end])
        ]
        return [other for *_, other in sorted(meeting)]

    def _linked(self, pieces: list[int]) -> Groups:
        """The pieces that meet at a junction, or across a gap."""
        tree, groups, piece_at = self.tree, Groups(), dict[int, int]()
        for piece in pieces:
            for end in {self.inner[piece], self.outer[piece]} - {-1}:
                for linked in {end, tree.partners[end]} - {-1}:
                    groups.join(piece, piece_at.setdefault(int(tree.nodes[linked]), piece))
        return groups

    def hidden(self, counted: list[int]) -> list[int]:
        """Where each vessel comes out again that has a gap at the count, and that runs on to the zone's edge."""
        beyond = [piece for piece, (_, far) in enumerate(self.spans) if far >= COUNTED_AT]
        groups = self._linked(beyond)
        leaving = {groups.lead(piece) for piece in beyond if self.outer[piece] < 0}
        tips = [
            piece
            for piece in beyond
            if COUNTED_AT <= self.spans[piece][0] < _HIDDEN_UNTIL and self.is_tip(self.inner[piece])
        ]
        widths = {piece: self.tree.widths[self.points[piece]].mean() for piece in counted + tips}
        # A tip is a twig's if it joins a counted vessel, unless that one is the twig.
        ranked = sorted(widths, key=lambda piece: widths[piece] * (_TWIG if piece in tips else 1))
        widest = {groups.lead(piece): piece for piece in ranked}
        return [piece for group, piece in widest.items() if group in leaving and piece in tips]

    def is_tip(self, end: int) -> bool:
        """Whether a piece ends freely there, and not at a junction or the zone's edge."""
        return bool(end >= 0 and self.tree.degrees[end] == 1)

    def trunk_from(self, first: int) -> Trunk:
        """A piece's vessel, measured outwards to its first fork."""
        tree, chain = self.tree, [first]
        while following := [piece for piece in self._after(chain[-1]) if piece not in chain]:
            main, *sides = (self.inner[piece] for piece in following)
            if tree.partners[main] in self.outer_ends and tree.partners[main] != self.outer[chain[-1]]:
                break  # a branch that points at the disc has met its vessel, which is counted by itself
            branches = (tree.mean_widths[end // 2] for end in sides if tree.partners[end] < 0)  # not crossing vessels
            is_fork = max(branches, default=0) > _TWIG * tree.mean_widths[main // 2]
            if is_fork and self.spans[chain[-1]][1] - self.spans[first][0] > _LONG_ENOUGH:
                break
            chain.append(following[0])
        points = np.concatenate([self.points[piece] for piece in chain])
        middle_half = np.sort(tree.widths[points])[len(points) // 4 : len(points) - len(points) // 4]
        return Trunk(float(middle_half.mean()), *tree.lines.points[points[[0, -1]]].tolist())


def trunks(tree: Tree, disc: Disc, is_pictured: Callable[[complex], bool]) -> list[Trunk]:
    """The six widest vessels that run through zone B, widest first.

    Args:
        tree: the arteries, or the veins.
        disc: on the tree's grid.
        is_pictured: whether a place on that grid is in the picture. A vessel that leaves it in the zone counts too.
    """
    pieces = _Pieces(tree, disc)

    def counts(piece: int) -> bool:
        (near, far), end = pieces.spans[piece], pieces.outer[piece]
        if far >= COUNTED_AT or not pieces.is_tip(end):
            return bool(near < COUNTED_AT <= far)
        return not is_pictured(disc.centre + (tree.places[end] - disc.centre) * (1 + _AT_EDGE / far))

    counted = list(filter(counts, range(len(pieces.spans))))
    found = map(pieces.trunk_from, counted + pieces.hidden(counted))
    return sorted(found, key=lambda trunk: -trunk.width)[:MOST]
