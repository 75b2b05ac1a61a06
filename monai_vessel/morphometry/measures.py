"""The measurements of a vessel mask."""

import math
from collections import defaultdict
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.errors import VesselError, listing
from monai_vessel.imaging.fov import diameter_of, outline_of
from monai_vessel.imaging.scale import is_round
from monai_vessel.morphometry.centre_lines import Floats, Lines, centre_lines
from monai_vessel.morphometry.columns import LENGTH, Quantity, columns_of
from monai_vessel.morphometry.fractal import fractal_dimension
from monai_vessel.morphometry.graph import GAP, VesselGraph, check_complexity, vessel_graph

_LOOP = 3.5  # arc over chord grows without bound as a segment closes, so one loop would dominate the mean
_WIDTHS_MM = (0.005, 0.3)  # the mean over a retina is about 0.1 mm in people, and 0.02 in mice
_WIDEST_FOV_MM = 70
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
        f"Σ Lᵢ (Lᵢ / chordᵢ) / Σ Lᵢ; 1 is straight. Loops, with a ratio above {_LOOP}, are left out",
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
    Quantity("components", "8-connected parts of the mask"),
    Quantity("density_region", "what `density` is a share of: `fov` or `whole image`"),
    Quantity("fov_diameter", "of the smallest circle around the FOV, if the FOV is round", ("px",)),
    Quantity("mm_per_px", "the scale of the `_mm` columns"),
    *(
        Quantity(f"width_p{share}", f"the {share}th percentile of w along all centre lines", LENGTH, "ours")
        for share in _PERCENTILES
    ),
    Quantity(
        "curvature_rad_per",
        "Σ ∫ abs(κ) ds / Σ Lᵢ, after smoothing over 8 pixels or 1.5 mean widths, whichever is more",
        LENGTH,
        "Hart's total curvature over length",
    ),
]
COLUMNS = columns_of(QUANTITIES)
_IN_ALL_UNITS = {quantity.name for quantity in QUANTITIES if quantity.units == LENGTH}
SEGMENT_COLUMNS = (
    *("length_px", "mean_width_px", "tortuosity", "curvature_rad_per_px", "chord_px"),
    *("start_x_px", "start_y_px", "end_x_px", "end_y_px"),
    *(f"{name}_{unit}" for unit in ("fov", "mm") for name in ("length", "mean_width", "curvature_rad_per")),
)


class Measurements(NamedTuple):
    """Values by column name. What is undefined, or needs a FOV or a spacing that was not given, is NaN.

    Args:
        summary: the values of the whole mask.
        segments: a value for each stretch of vessel between junctions and ends.
    """

    summary: dict[str, Any]
    segments: dict[str, Floats]


def _in_units(in_pixels: dict[str, Any], per_pixel: dict[str, float]) -> dict[str, Any]:
    """The lengths and the curvature among some values, in other units."""
    return {
        name.removesuffix("px") + unit: value / factor if name.endswith("per_px") else value * factor
        for unit, factor in per_pixel.items()
        for name, value in in_pixels.items()
        if name.removesuffix("_px") in _IN_ALL_UNITS
    }


def _turning(lines: Lines, widths: Floats) -> Floats:
    """Each line's total change of direction, seen at a scale above that of pixels and of a ragged wall."""
    steps = lines.smoothed(max(8.0, 1.5 * float(widths.mean()))).steps
    turns = steps * np.roll(steps, 1).conj()
    return lines.total(np.abs(np.angle(turns)) * (turns != 0))


def _branching_angle(graph: VesselGraph, lines: Lines) -> float:
    """The mean, over forks of three vessels, of the smallest angle between two of them, just outside the fork."""
    forks, every = defaultdict(list), np.arange(len(graph.chains))
    for end in (0, 1):
        radius = graph.radii[[chain.pixels[-end] for chain in graph.chains]]
        near, far = np.minimum(2 * radius, lines.lengths / 3), np.minimum(6 * radius + 6, lines.lengths)
        inner, outer = (lines.at(every, lines.lengths - distance if end else distance) for distance in (near, far))
        for chain, heading in zip(graph.chains, outer - inner, strict=True):
            if graph.degrees[chain.nodes[end]] == 3:
                forks[chain.nodes[end]].append(heading)
    if not forks:
        return math.nan
    headings = np.array(list(forks.values()))
    return float(np.degrees(np.abs(np.angle(headings * np.roll(headings, 1, axis=1).conj())).min(axis=1).mean()))


def _of_graph(graph: VesselGraph, origin: complex) -> Measurements:
    lines, widths = centre_lines(graph)
    starts, ends, lengths = lines.points[lines.first] + origin, lines.points[lines.last] + origin, lines.lengths + 1e-9
    chords, turning, mean_widths = np.abs(ends - starts), _turning(lines, widths), lines.total(widths) / lines.counts
    is_open = np.array([chain.nodes[0] != chain.nodes[1] for chain in graph.chains]) & (chords > mean_widths)
    tortuosity = np.divide(lengths, chords, out=np.full_like(lengths, np.nan), where=is_open)
    segments = {"length_px": lengths, "mean_width_px": mean_widths, "tortuosity": tortuosity}
    segments |= {"curvature_rad_per_px": turning / lengths, "chord_px": chords}
    segments |= {"start_x_px": starts.real, "start_y_px": starts.imag, "end_x_px": ends.real, "end_y_px": ends.imag}
    is_open &= lengths < _LOOP * chords
    degrees = np.array(list(graph.degrees.values()))
    summary = {
        "length_px": float(lengths.sum()),
        "mean_width_px": float(np.average(mean_widths, weights=lengths)),
        "tortuosity": float(np.average(tortuosity[is_open], weights=lengths[is_open])) if is_open.any() else math.nan,
        "curvature_rad_per_px": float(turning.sum() / lengths.sum()),
        "branch_points": int((degrees > 2).sum()),
        "end_points": int((degrees == 1).sum()),
        "branching_angle_deg": _branching_angle(graph, lines),
    }
    summary |= {f"width_p{share}_px": float(np.percentile(widths, share)) for share in _PERCENTILES}
    return Measurements(summary, segments)


def check_spacing(mm_per_px: float | None) -> None:
    """Refuse a spacing that no picture can have."""
    if mm_per_px is not None and not 0 < mm_per_px < math.inf:
        raise VesselError(f"The millimetres per pixel must be above 0, not {mm_per_px}.")


def with_millimetres(measurements: Measurements, mm_per_px: float) -> Measurements:
    """The same measurements with their ``_mm`` columns.

    Raises:
        VesselError: if no retina has such a scale, as with the spacing of 1 that some programs write for "unknown".
    """
    summary, segments = measurements
    width, diameter = summary["mean_width_px"] * mm_per_px, summary["fov_diameter_px"] * mm_per_px
    if width < _WIDTHS_MM[0] or width > _WIDTHS_MM[1]:
        raise VesselError(f"at {mm_per_px:g} mm a pixel its vessels would be {width:.2g} mm wide, and not about 0.1")
    if diameter > _WIDEST_FOV_MM:
        raise VesselError(f"at {mm_per_px:g} mm a pixel it would be {diameter:.0f} mm across, more than any retina")
    in_mm = {"mm": mm_per_px}
    return Measurements(
        summary | _in_units(summary, in_mm) | {"mm_per_px": mm_per_px}, segments | _in_units(segments, in_mm)
    )


def measure(mask: NDArray[Any], fov: NDArray[Any] | None = None, mm_per_px: float | None = None) -> Measurements:
    """Measure the vessels of a (rows, columns) mask, in which every value above 0 is vessel.

    Args:
        mask: the vessels.
        fov: the field of view. Without it, density is over the whole image and the ``_fov`` columns are NaN.
            They are NaN too if it is not round, as in a crop, which does not show the camera's diameter.
        mm_per_px: the size of a pixel on the retina. Without it, the ``_mm`` columns are NaN.

    Raises:
        VesselError: if the mask is too complex to be of vessels, or no retina has that scale.

    >>> bar = np.pad(np.ones((5, 200)), 20)
    >>> [round(measure(bar).summary[name]) for name in ("length_px", "mean_width_px", "end_points")]
    [200, 5, 2]
    """
    check_spacing(mm_per_px)
    vessels = np.asarray(mask) > 0
    shapes = [vessels.shape, *([] if fov is None else [np.asarray(fov).shape])]
    if vessels.ndim != 2 or len(set(shapes)) > 1:
        raise VesselError(f"Expected a 2D mask, and a FOV of its shape: got {listing(shapes)}.")
    area, diameter = vessels.size, math.nan
    if fov is not None:
        inside = np.asarray(fov) > 0
        vessels, area = vessels & inside, int(np.count_nonzero(inside))
        if is_round(outline := outline_of(inside)):
            diameter = diameter_of(outline)
    summary: dict[str, Any] = dict.fromkeys(COLUMNS, math.nan)
    summary |= {"length_px": 0.0, "branch_points": 0, "end_points": 0, "components": 0}
    summary |= {"density": np.count_nonzero(vessels) / area, "density_region": "whole image" if fov is None else "fov"}
    summary |= {"fov_diameter_px": diameter}
    segments = {name: np.empty(0) for name in SEGMENT_COLUMNS}
    if vessels.any():
        vessels = np.ascontiguousarray(vessels)
        left, top, columns, rows = cv2.boundingRect(vessels.view(np.uint8))
        crop = vessels[top : top + rows, left : left + columns]
        check_complexity(crop)
        summary["fractal_dimension"] = fractal_dimension(crop)
        # Counting outer contours takes a quarter of the memory that labelling the pixels would.
        hierarchy = cv2.findContours(crop.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)[1]
        summary["components"] = int(np.count_nonzero(hierarchy[0, :, 3] < 0))
        if (graph := vessel_graph(np.pad(crop, GAP))).chains:
            of_graph, segments = _of_graph(graph, complex(left - GAP, top - GAP))
            summary |= of_graph
    per_pixel = {"fov": 1 / diameter, "mm": math.nan}
    found = Measurements(summary | _in_units(summary, per_pixel), segments | _in_units(segments, per_pixel))
    return found if mm_per_px is None else with_millimetres(found, mm_per_px)
