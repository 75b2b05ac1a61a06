"""One photograph's masks, and what its measurements share. Each part is worked out once, when first needed."""

import math
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from monai_vessel.imaging.fov import diameter_of, outline_of
from monai_vessel.imaging.landmarks import ZONE_RADII, Disc, disc_of
from monai_vessel.imaging.points import Point, centre_of
from monai_vessel.imaging.scale import is_round
from monai_vessel.morphometry.calibre import Trunk, trunks
from monai_vessel.morphometry.graph import check_complexity, vessel_graph
from monai_vessel.morphometry.grid import Grid
from monai_vessel.morphometry.tree import Tree
from monai_vessel.structures import VESSEL, Mask, Masks

_VESSEL_FROM = 96  # of 255. Below a half, so that a line of single pixels stays whole when it is resampled


class NoValueError(Exception):
    """A measurement has no value for this photograph. The message says why."""


class Zone(NamedTuple):
    """A ring around the disc, with its radii in disc diameters, and the least share of it that has to be pictured."""

    name: str
    title: str
    inner: float
    outer: float
    least_coverage: float


ZONE_B = Zone("zone_b", "zone B", ZONE_RADII[0], ZONE_RADII[1], 0.75)
ZONE_C = Zone("zone_c", "zone C", ZONE_RADII[0], ZONE_RADII[2], 0.6)
ZONES = (ZONE_B, ZONE_C)


def _square(picture: Mask, left: int, top: int, side: int) -> Mask:
    """A part of a mask that may reach beyond its edges."""
    part = picture[max(top, 0) : max(top + side, 0), max(left, 0) : max(left + side, 0)]
    whole = np.zeros((side, side), np.bool_)
    whole[max(-top, 0) :, max(-left, 0) :][: part.shape[0], : part.shape[1]] = part
    return whole


class Fundus:
    """The structures of one photograph.

    Args:
        masks: by structure, with the vessels among them.
        fov: the field of view, if it is known. Nothing outside it is measured.
    """

    def __init__(self, masks: Masks, fov: Mask | None) -> None:
        self.masks, self.fov = masks, fov
        self.fov_area: float | None = None if fov is None else int(np.count_nonzero(fov))
        self.fov_diameter = math.nan
        if fov is not None and is_round(outline := outline_of(fov)):
            self.fov_diameter = diameter_of(outline)
        self._pictured = np.broadcast_to(True, masks[VESSEL].shape) if fov is None else fov
        self._areas: dict[str, Disc | None] = {}
        self._points: dict[str, Point | None] = {}
        self._trees: dict[str, Tree | None] = {}
        self._trunks: dict[str, list[Trunk]] = {}
        self._rings: dict[Zone, tuple[Mask, float]] = {}

    @cached_property
    def _vessels(self) -> Mask:
        return np.ascontiguousarray(self.masks[VESSEL] if self.fov is None else self.masks[VESSEL] & self.fov)

    @cached_property
    def window(self) -> tuple[slice, slice]:
        """The box around the vessels."""
        left, top, columns, rows = cv2.boundingRect(self._vessels.view(np.uint8))
        return np.s_[top : top + rows, left : left + columns]

    def cropped(self, name: str) -> Mask:
        """A structure's pixels that are in the FOV, within :attr:`window`."""
        crop = (self._vessels if name == VESSEL else self.masks[name])[self.window]
        return crop if name == VESSEL or self.fov is None else crop & self.fov[self.window]

    @cached_property
    def grid(self) -> Grid:
        """The grid of every tree."""
        return Grid.of(self.cropped(VESSEL), complex(self.window[1].start, self.window[0].start), self.fov_diameter)

    def tree(self, name: str) -> Tree:
        """The centre lines of the vessels, or of the arteries or the veins outside the disc, where they tangle."""
        if name not in self._trees:
            self._trees[name] = self._traced(name) if self._vessels[self.window].size else None
        if (tree := self._trees[name]) is None:
            raise NoValueError(f"no {name} is marked")
        return tree

    def _traced(self, name: str) -> Tree | None:
        check_complexity(crop := self.cropped(name))
        cover = self.grid.cover(crop)
        if name != VESSEL and self.found_disc:
            centre, diameter = self.disc_on_grid
            cv2.circle(cover, (round(centre.real), round(centre.imag)), round(diameter / 2), 0, cv2.FILLED)
        graph = vessel_graph(cover >= _VESSEL_FROM)
        return Tree(graph, cover, self.grid.zoom) if graph.chains else None

    def area(self, name: str) -> Disc | None:
        """A round structure, if there is a mask that shows enough of it."""
        if name not in self._areas:
            self._areas[name] = disc_of(self.masks[name], self.fov) if name in self.masks else None
        return self._areas[name]

    @property
    def found_disc(self) -> Disc | None:
        """The optic disc, or None."""
        return self.area("disc")

    @property
    def disc(self) -> Disc:
        """The disc, for a measurement that needs it."""
        if self.found_disc is None:
            raise NoValueError("no disc")
        return self.found_disc

    @property
    def disc_on_grid(self) -> Disc:
        """The same in the grid's pixels."""
        return Disc(self.grid.from_photograph(self.disc.centre), self.disc.diameter * self.grid.zoom)

    def point(self, name: str) -> complex:
        """A point, such as the fovea, as x + iy, for a measurement that needs it."""
        if name not in self._points:
            self._points[name] = centre_of(self.masks[name])
        if (centre := self._points[name]) is None:
            raise NoValueError(f"no {name}")
        return complex(*centre)

    def around_disc(self, mask: Mask, zone: Zone) -> Mask:
        """The square of a mask that holds a zone."""
        centre, radius = self.disc.centre, round(zone.outer * self.disc.diameter)
        return _square(mask, round(centre.real) - radius, round(centre.imag) - radius, 2 * radius + 1)

    def ring(self, zone: Zone) -> tuple[Mask, float]:
        """The part of a zone that is in the picture, on its square, and that part's share of the zone."""
        if zone not in self._rings:
            seen = self.around_disc(self._pictured, zone)
            ring, middle = np.zeros(seen.shape, np.uint8), (len(seen) // 2,) * 2
            for radius, level in ((zone.outer, 1), (zone.inner, 0)):
                cv2.circle(ring, middle, round(radius * self.disc.diameter), level, cv2.FILLED)
            seen &= ring.view(np.bool_)
            self._rings[zone] = seen, np.count_nonzero(seen) / max(cv2.countNonZero(ring), 1)
        return self._rings[zone]

    def _is_pictured(self, on_grid: complex) -> bool:
        place = self.grid.to_photograph(on_grid)
        return bool(_square(self._pictured, round(place.real), round(place.imag), 1).item())

    def trunks(self, name: str) -> list[Trunk]:
        """The arteries or the veins that make their equivalent, in the photograph's pixels."""
        if name not in self._trunks:
            self.require(ZONE_B)
            found, grid = trunks(self.tree(name), self.disc_on_grid, self._is_pictured), self.grid
            self._trunks[name] = [Trunk(width / grid.zoom, *map(grid.to_photograph, ends)) for width, *ends in found]
        return self._trunks[name]

    def require(self, zone: Zone) -> None:
        """Stop a measurement of a zone that lies too far outside the picture."""
        if (coverage := self.ring(zone)[1]) < zone.least_coverage:
            raise NoValueError(f"only {math.floor(100 * coverage)}% of {zone.title} is in the picture")
