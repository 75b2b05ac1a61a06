"""The measurements of the vessels, the arteries and the veins in the zones around the disc."""

from functools import partial

import numpy as np

from monai_vessel.morphometry.centre_lines import Places
from monai_vessel.morphometry.columns import Measurement, Quantity, Values, plural_of
from monai_vessel.morphometry.fractal import fractal_dimension
from monai_vessel.morphometry.fundus import ZONES, Fundus, NoValueError, Zone
from monai_vessel.morphometry.vessels import arc_over_chord
from monai_vessel.structures import VESSEL, VESSEL_CLASSES, Mask

_SMOOTHING = 0.11  # disc diameters, which is about what the whole FOV's curvature has at 45 degrees
_MOST_BOXES = 64
_QUANTITIES = [
    Quantity("density", "the share of {zone} that is {what}"),
    Quantity("mean_width", "the mean width of the {what} in {zone}", ("px", "mm", "dd")),
    Quantity("tortuosity", "`tortuosity` of the parts of whole {what} in {zone}"),
    Quantity("curvature_rad_per", f"the curvature of the {{what}} in {{zone}}, smoothed over {_SMOOTHING} dd", ("dd",)),
    Quantity("branch_points_per", "branch points over length, of the {what} in {zone}", ("dd",)),
    Quantity("fractal_dimension", f"that of the {{what}} in {{zone}}, for 4 to {_MOST_BOXES} boxes across it"),
]


def _in_zone(name: str, zone: Zone, prefix: str, fundus: Fundus) -> Values:
    fundus.require(zone)
    tree, zoom, disc, ring = fundus.tree(name), fundus.grid.zoom, fundus.disc_on_grid, fundus.ring(zone)[0]

    def holds(places: Places) -> Mask:
        radii = disc.distances(places)
        return (radii >= zone.inner) & (radii <= zone.outer)

    whole = tree.vessels
    in_segments, in_vessels = holds(tree.lines.points), holds(whole.points)
    if not in_segments.any() or not (runs := whole.runs(in_vessels)):
        raise NoValueError(f"no {name} in {zone.title}")
    first, last = np.array([(run[0], run[-1]) for run in runs]).T
    arcs = whole.along[last] - whole.along[first]
    mask, length = fundus.around_disc(fundus.masks[name], zone) & ring, float(arcs.sum()) / zoom
    smooth, turns = whole.turns(max(_SMOOTHING * disc.diameter, 4))
    values = {
        "density": np.count_nonzero(mask) / np.count_nonzero(ring),
        "mean_width_px": float(tree.widths[in_segments].mean()) / zoom,
        "tortuosity": arc_over_chord(arcs, np.abs(whole.points[last] - whole.points[first])),
        "curvature_rad_per_px": float(turns[holds(smooth.points)].sum()) / length,
        "branch_points_per_px": np.count_nonzero(holds(tree.branch_points)) / length,
        "fractal_dimension": fractal_dimension(mask, _MOST_BOXES),
    }
    return {prefix + column: value for column, value in values.items()}


def _measurement(name: str, zone: Zone) -> Measurement:
    prefix = f"{name}_" * (name != VESSEL) + f"{zone.name}_"
    words = {"what": plural_of(name), "zone": zone.title}
    quantities = [q._replace(name=prefix + q.name, definition=q.definition.format(**words)) for q in _QUANTITIES]
    return Measurement((name, "disc"), quantities, partial(_in_zone, name, zone, prefix))


def _coverage(fundus: Fundus) -> Values:
    return {f"{zone.name}_coverage": fundus.ring(zone)[1] for zone in ZONES}


_COVERAGES = [
    Quantity(
        f"{zone.name}_coverage",
        f"the share of {zone.title}, {zone.inner:g} to {zone.outer:g} dd from the disc's centre, that is in the "
        f"picture. Below {zone.least_coverage}, the zone has no values",
    )
    for zone in ZONES
]
MEASUREMENTS = [
    Measurement(("disc",), _COVERAGES, _coverage),
    *(_measurement(name, zone) for zone in ZONES for name in (VESSEL, *VESSEL_CLASSES)),
]
