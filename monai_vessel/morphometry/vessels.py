"""The measurements of the vessels, the arteries and the veins in the whole field of view (FOV)."""

import math
from contextlib import suppress
from functools import partial

import numpy as np

from monai_vessel.morphometry.centre_lines import Floats, Lines
from monai_vessel.morphometry.columns import LENGTH, Measurement, Quantity, Values, plural_of
from monai_vessel.morphometry.fractal import fractal_dimension
from monai_vessel.morphometry.fundus import Fundus, NoValueError
from monai_vessel.morphometry.grid import DIAMETER
from monai_vessel.morphometry.tree import Tree
from monai_vessel.structures import STRUCTURES, VESSEL

_LOOP = 3.5  # arc over chord grows without bound as a line closes, so one loop would dominate the mean
_TRIMMED = 0.2  # of the length at each extreme; one wrong join of two vessels would else move the mean
_SMOOTHINGS_ACROSS = 70
_LEAST_SMOOTHING = 8  # of the photograph's pixels, whose steps would else look like bends; it binds below 560 across
_PERCENTILES = (10, 50, 90)
QUANTITIES = [
    Quantity(
        "density", "vessel pixels / pixels of the FOV", (), "PVBM's area, as a share", "Density, share of the FOV"
    ),
    Quantity(
        "length", "Σ Lᵢ, the lengths of the centre lines", LENGTH, "PVBM's length", "Total length, in FOV diameters"
    ),
    Quantity(
        "mean_width",
        "Σ Lᵢ wᵢ / Σ Lᵢ, where w is the distance from wall to wall, across the centre line and clear of junctions",
        LENGTH,
        "ours",
        "Mean width, in FOV diameters",
    ),
    Quantity(
        "tortuosity",
        f"length over chord of whole vessels; 1 is straight. The mean by length, without the {_TRIMMED:.0%} at each "
        f"extreme, and without loops, whose ratio is above {_LOOP}",
        source="Hart's arc over chord",
        plot="Tortuosity, arc over chord",
    ),
    Quantity("branch_points", "nodes with three or more segments. A crossing is one", (), "PVBM", "Branch points"),
    Quantity("end_points", "nodes with one segment", source="PVBM"),
    Quantity(
        "fractal_dimension",
        "the slope of log(occupied boxes) over log(boxes a side), for 4 to 256 boxes across the vessels",
        source="box counting",
        plot="Fractal dimension",
    ),
    Quantity(
        "branching_angle",
        "the mean, over forks of three segments, of the smallest angle between two of them",
        ("deg",),
        "ours",
        "Branching angle, degrees",
    ),
    Quantity("components", "pieces of centre line that do not touch"),
    Quantity("density_region", "what `density` is a share of: `fov` or `whole image`"),
    Quantity("fov_diameter", "of the smallest circle around the FOV, if the FOV is round", ("px",)),
    Quantity("mm_per_px", "the scale of the `_mm` columns"),
    *(
        Quantity(f"width_p{share}", f"the {share}th percentile of w along all centre lines", LENGTH, "ours")
        for share in _PERCENTILES
    ),
    Quantity(
        "curvature_rad_per",
        f"Σ ∫ abs(κ) ds / Σ Lᵢ along whole vessels, after smoothing over 1/{_SMOOTHINGS_ACROSS} of the FOV's diameter",
        LENGTH,
        "Hart's total curvature over length",
        "Curvature, radians per FOV diameter",
    ),
]
_OF_CLASSES = ("density", "mean_width", "tortuosity", "curvature_rad_per", "branch_points", "fractal_dimension")
SEGMENT_COLUMNS = (
    *("length_px", "mean_width_px", "tortuosity", "curvature_rad_per_px", "chord_px"),
    *("start_x_px", "start_y_px", "end_x_px", "end_y_px"),
    *(f"{name}_{unit}" for unit in ("fov", "mm") for name in ("length", "mean_width", "curvature_rad_per")),
)


def arc_over_chord(arcs: Floats, chords: Floats) -> float:
    """The trimmed mean of some lines' ratios, weighted by length, without loops."""
    if not (is_open := arcs < _LOOP * chords).any():
        return math.nan
    ratios = arcs[is_open] / chords[is_open]
    lengths = np.cumsum([0, *arcs[is_open][np.argsort(ratios)]])
    return float(np.average(np.sort(ratios), weights=np.diff((lengths / lengths[-1]).clip(_TRIMMED, 1 - _TRIMMED))))


def _smoothing(zoom: float) -> float:
    return max(DIAMETER / _SMOOTHINGS_ACROSS, _LEAST_SMOOTHING * zoom)


def _chords(lines: Lines) -> Floats:
    return np.abs(lines.points[lines.last] - lines.points[lines.first])


def _branching_angle(tree: Tree) -> float:
    """The mean, over forks of three vessels, of the smallest angle between two of them, just outside the fork."""
    ends = np.flatnonzero(tree.degrees == 3)
    headings = tree.headings[ends[np.argsort(tree.nodes[ends])]].reshape(-1, 3)
    angles = np.abs(np.angle(headings * np.roll(headings, 1, axis=1).conj())).min(axis=1)
    return float(np.degrees(angles.mean())) if len(angles) else math.nan


def _of_lines(fundus: Fundus, name: str) -> Values:
    """What the vessels, the arteries and the veins all have."""
    crop = fundus.cropped(name)
    values = {"density": np.count_nonzero(crop) / (fundus.fov_area or fundus.masks[name].size), "branch_points": 0}
    with suppress(NoValueError):
        tree, zoom = fundus.tree(name), fundus.grid.zoom
        values |= {
            "mean_width_px": float(np.average(tree.mean_widths, weights=tree.lines.lengths + 1e-9)) / zoom,
            "tortuosity": arc_over_chord(tree.vessels.lengths, _chords(tree.vessels)),
            "curvature_rad_per_px": float(
                tree.vessels.turns(_smoothing(zoom))[1].sum() / (tree.vessels.lengths.sum() + 1e-9) * zoom
            ),
            "branch_points": len(tree.branch_points),
            "fractal_dimension": fractal_dimension(crop),
        }
    return values


def _of_vessels(fundus: Fundus) -> Values:
    values = _of_lines(fundus, VESSEL) | {"length_px": 0.0, "end_points": 0, "components": 0}
    with suppress(NoValueError):
        tree, zoom = fundus.tree(VESSEL), fundus.grid.zoom
        values |= {
            "length_px": float(tree.lines.lengths.sum()) / zoom,
            "end_points": int(np.count_nonzero(tree.degrees == 1)),
            "components": tree.components,
            "branching_angle_deg": _branching_angle(tree),
        }
        widths = np.percentile(tree.widths, _PERCENTILES) / zoom
        values |= {f"width_p{share}_px": float(width) for share, width in zip(_PERCENTILES, widths, strict=True)}
    region = "whole image" if fundus.fov_area is None else "fov"
    return values | {"density_region": region, "fov_diameter_px": fundus.fov_diameter}


def _of_class(name: str, fundus: Fundus) -> Values:
    return {f"{name}_{column}": value for column, value in _of_lines(fundus, name).items()}


def _class_measurement(name: str) -> Measurement:
    title = plural_of(name)
    quantities = [
        Quantity(f"{name}_{each.name}", f"`{each.name}` of the {title}", each.units, each.source)
        for each in QUANTITIES
        if each.name in _OF_CLASSES
    ]
    return Measurement((name,), quantities, partial(_of_class, name))


OF_VESSELS = Measurement((VESSEL,), QUANTITIES, _of_vessels)
OF_CLASSES = [_class_measurement(name) for name, row in STRUCTURES.items() if row.shape == "lines" and name != VESSEL]


def segments_of(fundus: Fundus) -> dict[str, Floats]:
    """The columns in pixels of each stretch of vessel between junctions and ends."""
    try:
        tree, grid = fundus.tree(VESSEL), fundus.grid
    except NoValueError:
        return {name: np.empty(0) for name in SEGMENT_COLUMNS}
    lines, (starts, ends) = tree.lines, grid.to_photograph(tree.places).reshape(-1, 2).T
    lengths, chords = lines.lengths + 1e-9, _chords(lines)
    is_open = (tree.nodes[::2] != tree.nodes[1::2]) & (chords > tree.mean_widths)
    return {
        "length_px": lengths / grid.zoom,
        "mean_width_px": tree.mean_widths / grid.zoom,
        "tortuosity": np.divide(lengths, chords, out=np.full_like(lengths, np.nan), where=is_open),
        "curvature_rad_per_px": Lines.total(*lines.turns(_smoothing(grid.zoom))) / lengths * grid.zoom,
        "chord_px": chords / grid.zoom,
        "start_x_px": starts.real,
        "start_y_px": starts.imag,
        "end_x_px": ends.real,
        "end_y_px": ends.imag,
    }
