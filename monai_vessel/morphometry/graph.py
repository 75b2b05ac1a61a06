"""The vessels of a mask as a graph: junctions and ends, joined by chains of skeleton pixels."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.errors import VesselError
from monai_vessel.imaging.thinning import thin

Indices = NDArray[np.intp]

GAP = 3
"""An end is joined to another piece of skeleton within this many pixels."""
MOST_AREA = 20_000_000
MOST_OUTLINE = 1_500_000
MOST_OUTLINES = 30_000
MOST_HALF_WIDTH = 200
MOST_SEGMENTS = 60_000


@dataclass(eq=False)
class Chain:
    """Skeleton pixels, by number, from one node to another. A ring has the same node at both ends."""

    pixels: list[int]
    nodes: list[int]

    def starting_at(self, node: int) -> "Chain":
        return self if self.nodes[0] == node else Chain(self.pixels[::-1], self.nodes[::-1])


class VesselGraph(NamedTuple):
    """A mask's skeleton, as chains of pixels between junctions and ends."""

    points: NDArray[np.complex128]
    """Each skeleton pixel, as x + iy."""
    radii: NDArray[np.float32]
    """Each skeleton pixel's distance from the background."""
    chains: list[Chain]


class Groups:
    """Nodes that have been joined. One of each group leads it."""

    def __init__(self) -> None:
        self._above: dict[int, int] = {}

    def lead(self, node: int) -> int:
        """The leader of a node's group."""
        while (above := self._above.get(node)) is not None:
            self._above[node] = self._above.get(above, above)  # halves the path, for the next search
            node = self._above[node]
        return node

    def join(self, a: int, b: int) -> None:
        """Put the group of ``a`` under the leader of ``b``."""
        if (first := self.lead(a)) != (second := self.lead(b)):
            self._above[first] = second


def _too_complex(what: str, amount: int, limit: int) -> None:
    if amount > limit:
        raise VesselError(
            f"the mask is too complex to be of vessels: it has {amount:,} {what}, and the limit is {limit:,}"
        )


def check_complexity(mask: NDArray[np.bool_]) -> None:
    """Refuse, in a few passes over its pixels, a mask whose graph would take minutes or gigabytes, such as noise."""
    levels = np.ascontiguousarray(mask).view(np.uint8)
    _too_complex("marked pixels", area := cv2.countNonZero(levels), MOST_AREA)
    _too_complex("pixels of outline", area - cv2.countNonZero(cv2.erode(levels, np.ones((3, 3)))), MOST_OUTLINE)
    _too_complex(
        "pieces and holes", len(cv2.findContours(levels, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]), MOST_OUTLINES
    )
    if min(mask.shape) > 2 * MOST_HALF_WIDTH:  # thinning peels one layer at a time
        depth = cv2.distanceTransform(np.ascontiguousarray(levels[::8, ::8]), cv2.DIST_C, 3)
        _too_complex("pixels from a wall to its middle", 8 * int(min(depth.max(), max(depth.shape))), MOST_HALF_WIDTH)


def _without_pinholes(mask: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Fill holes of up to half the square of the mean width: each would be a loop with two false junctions."""
    contours, hierarchy = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return mask
    width = 2 * cv2.countNonZero(mask) / max(sum(cv2.arcLength(contour, True) for contour in contours), 1)
    holes = [contour for contour, links in zip(contours, hierarchy[0], strict=True) if links[3] >= 0]
    # A hole's contour runs through the vessel pixels around it.
    small = [hole for hole in holes if cv2.contourArea(hole) - cv2.arcLength(hole, True) / 3 <= width**2 / 2]
    return np.asarray(cv2.fillPoly(mask.copy(), small, 1)) if small else mask


def _pieces(skeleton: NDArray[np.bool_]) -> NDArray[np.uint16]:
    """A number for each connected piece, on its contours. That takes half the memory of OpenCV's labelling."""
    contours, hierarchy = cv2.findContours(skeleton.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    pieces = np.zeros(skeleton.shape, np.uint16)
    for index, contour in enumerate(contours):
        outer = hierarchy[0, index, 3]
        pieces[contour[:, 0, 1], contour[:, 0, 0]] = 1 + (index if outer < 0 else outer)
    return pieces


def _bridges(skeleton: NDArray[np.bool_]) -> NDArray[np.int32]:
    """Lines, as pairs of (x, y), across the breaks that resampling leaves in vessels one pixel wide."""
    pieces = _pieces(skeleton).ravel()
    down, across = np.mgrid[-GAP : GAP + 1, -GAP : GAP + 1].reshape(2, -1)
    distances = np.hypot(down, across)
    offsets = (down * skeleton.shape[1] + across)[np.argsort(distances, kind="stable")[: (distances < GAP + 0.5).sum()]]
    places = np.flatnonzero(skeleton)
    ends = places[skeleton.ravel()[places[:, None] + offsets[1:9]].sum(axis=1) <= 1]
    around = pieces[ends[:, None] + offsets]
    is_other = (around > 0) & (around != around[:, :1])
    pairs = np.column_stack([ends, ends + offsets[is_other.argmax(axis=1)]])[is_other.any(axis=1)]
    return np.dstack(np.divmod(pairs, skeleton.shape[1])[::-1]).astype(np.int32)


def _steps(skeleton: NDArray[np.bool_], places: Indices) -> tuple[Indices, Indices]:
    """Each step between neighbouring pixels, and after all those each step back.

    A diagonal one counts only where no two straight steps lead to it.
    """
    flat, row = skeleton.ravel(), skeleton.shape[1]
    right, left, below = flat[places + 1], flat[places - 1], flat[places + row]
    links = {1: right, row: below}
    links |= {row + 1: flat[places + row + 1] & ~right & ~below, row - 1: flat[places + row - 1] & ~left & ~below}
    here = np.concatenate([np.flatnonzero(linked) for linked in links.values()])
    there = np.searchsorted(places, np.concatenate([places[linked] + step for step, linked in links.items()]))
    return np.concatenate([here, there]), np.concatenate([there, here])


def _trace(starts: Indices, stops: Indices, is_node: NDArray[np.bool_]) -> list[Chain]:
    """Follow all steps to their next node at once, twice as far in each round. A ring gets a node of its own."""
    steps = np.arange(len(starts))
    back, is_last = np.roll(steps, len(steps) // 2), is_node[stops]
    ahead = np.where(is_last, steps, np.bincount(starts, steps, len(is_node)).astype(np.intp)[stops] - back)
    distance, least = (~is_last).astype(np.intp), starts
    for _ in range(len(steps).bit_length()):
        if is_last[ahead].all():
            break
        distance, least, ahead = distance + distance[ahead], np.minimum(least, least[ahead]), ahead[ahead]
    if (in_rings := ~is_last[ahead]).any():
        return _trace(starts, stops, is_node | (np.bincount(least[in_rings], minlength=len(is_node)) > 0))
    one_way = np.flatnonzero(ahead < ahead[back])
    ordered = one_way[np.argsort(ahead[one_way] * len(steps) - distance[one_way])]
    lasts, pixels = np.flatnonzero(is_last[ordered]), starts[ordered].tolist()
    bounds = zip(pairwise([0, *(lasts + 1).tolist()]), stops[ordered[lasts]].tolist(), strict=True)
    return [Chain([*pixels[first:stop], node], [pixels[first], node]) for (first, stop), node in bounds]


def _by_node(chains: list[Chain]) -> dict[int, list[Chain]]:
    ending = defaultdict(list)
    for chain in chains:
        for node in chain.nodes:
            ending[node].append(chain)
    return ending


def _joined(chains: list[Chain]) -> list[Chain]:
    """The same graph, without nodes at which just two chains meet."""
    ending, kept = _by_node(chains), dict.fromkeys(chains)
    for node, pair in ending.items():
        if len(pair) == 2 and pair[0] is not pair[1]:
            first, second = (chain.starting_at(node) for chain in pair)
            whole = Chain(first.pixels[::-1] + second.pixels, [first.nodes[1], second.nodes[1]])
            for chain, far in zip(pair, whole.nodes, strict=True):
                ending[far][ending[far].index(chain)] = whole
                del kept[chain]
            kept[whole] = None
    return list(kept)


def _pruned(chains: list[Chain], points: dict[int, complex], radii: dict[int, float]) -> list[Chain]:
    """Without spurs: dead ends that reach hardly beyond the wall of the vessel that they leave."""
    ending, spurs = _by_node(chains), set()
    for node, meeting in ending.items():
        reaches = {}
        for chain in meeting if len(meeting) > 2 else ():
            tip = chain.starting_at(node).nodes[1]
            if len(ending[tip]) == 1 and (reach := abs(points[tip] - points[node])) < 1.5 * radii[node] + 1.5:
                reaches[chain] = reach
        # If all are spurs, the longest stays.
        spurs |= set(sorted(reaches, key=reaches.__getitem__)[: len(meeting) - 1])
    return _joined([chain for chain in chains if chain not in spurs])


def _merged(chains: list[Chain], points: dict[int, complex], radii: dict[int, float]) -> list[Chain]:
    """With one node for junctions that lie within a vessel's width of each other, as thinning splits a crossing."""
    ending, kept = _by_node(chains), []
    groups = Groups()
    for chain in chains:
        a, b = chain.nodes
        reach = radii[a] + radii[b]
        if (
            min(len(ending[a]), len(ending[b])) < 3
            or len(chain.pixels) > 2 * reach
            or abs(points[a] - points[b]) > reach
        ):
            kept.append(chain)
        else:
            groups.join(a, b)
    return _joined([Chain(chain.pixels, [groups.lead(node) for node in chain.nodes]) for chain in kept])


def vessel_graph(mask: NDArray[np.bool_]) -> VesselGraph:
    """The graph of a mask that has ``GAP`` pixels of background all along its border."""
    solid = _without_pinholes(np.ascontiguousarray(mask).view(np.uint8))
    skeleton = thin(solid.view(np.bool_))
    if bridges := list(_bridges(skeleton)):
        solid = cv2.polylines(solid.copy(), bridges, False, 1)
        skeleton = thin(cv2.polylines(skeleton.view(np.uint8), bridges, False, 1).view(np.bool_))
    places = np.flatnonzero(skeleton)
    points = places % mask.shape[1] + 1j * (places // mask.shape[1])
    radii = cv2.distanceTransform(solid, cv2.DIST_L2, 5).ravel()[places]
    starts, stops = _steps(skeleton, places)
    is_node = np.bincount(starts, minlength=len(places)) != 2
    _too_complex("segments", int(np.count_nonzero(is_node[starts])) // 2, MOST_SEGMENTS)
    chains = _trace(starts, stops, is_node)
    nodes = list({node for chain in chains for node in chain.nodes})
    geometry = [dict(zip(nodes, values[nodes].tolist(), strict=True)) for values in (points, radii)]
    return VesselGraph(points, radii, _merged(_pruned(_pruned(chains, *geometry), *geometry), *geometry))
