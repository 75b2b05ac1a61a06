"""The measurements of the disc, the fovea and the temporal arcades."""

import math
from functools import partial

import numpy as np

from monai_vessel.imaging.landmarks import eye_of
from monai_vessel.morphometry.columns import LENGTH, Measurement, Quantity, Values, plural_of
from monai_vessel.morphometry.fundus import Fundus, NoValueError
from monai_vessel.structures import STRUCTURES, VESSEL_CLASSES, Structure

_ARCADE_RADII = np.linspace(0.5, 0.9, 9)  # of the distance from the disc to the fovea
_USUAL_DISTANCES = (1.5, 4.2)  # disc diameters; about 2.7 is typical
_TEMPORAL = math.radians(100)  # from the direction of the fovea


def _point(name: str, fundus: Fundus) -> Values:
    point = fundus.point(name)
    return {f"{name}_x_px": point.real, f"{name}_y_px": point.imag}


def _area(name: str, fundus: Fundus) -> Values:
    if (found := fundus.area(name)) is None:
        raise NoValueError(f"no {name}")
    return {f"{name}_x_px": found.centre.real, f"{name}_y_px": found.centre.imag, f"{name}_diameter_px": found.diameter}


def _of_structure(structure: Structure) -> Measurement:
    name = structure.name
    position = [
        Quantity(f"{name}_x", "its centre's distance from the left", ("px",)),
        Quantity(f"{name}_y", "the same from the top", ("px",)),
    ]
    if structure.shape == "point":
        return Measurement((name,), position, partial(_point, name))
    definition = (
        "of the circle with its area. If the picture's edge cuts it, but half its outline shows, it is completed"
    )
    size = Quantity(f"{name}_diameter", definition, LENGTH[:3], plot=f"{structure.title}, diameter in FOV diameters")
    return Measurement((name,), [*position, size], partial(_area, name))


def _axis(fundus: Fundus) -> Values:
    step = fundus.point("fovea") - fundus.disc.centre
    angle = math.degrees(math.atan2(step.imag, abs(step.real)))
    values: Values = {"disc_fovea_distance_px": abs(step), "disc_fovea_angle_deg": angle}
    if not _USUAL_DISTANCES[0] < (distance := abs(step) / fundus.disc.diameter) < _USUAL_DISTANCES[1]:
        values["message"] = f"the fovea is {distance:.1f} disc diameters from the disc: one of them may be wrong"
    return values


def _arcade_angle(name: str, fundus: Fundus) -> Values:
    centre, tree = fundus.disc_on_grid.centre, fundus.tree(name)
    if not (axis := fundus.grid.from_photograph(fundus.point("fovea")) - centre):
        raise NoValueError("the fovea is on the disc's centre")
    places = (tree.lines.points - centre) / axis  # the fovea is at 1
    radii, directions = np.abs(places), np.angle(places)
    temporal = np.flatnonzero((np.abs(directions) < _TEMPORAL) & (radii < 1))
    angles = []
    for radius in _ARCADE_RADII:
        on_circle = temporal[np.abs(radii[temporal] - radius) * abs(axis) < 1]
        sides = [on_circle[directions[on_circle] * sign > 0] for sign in (1, -1)]
        if all(map(len, sides)):
            one, other = (directions[side[tree.mean_widths[tree.lines.line[side]].argmax()]] for side in sides)
            angles.append(one - other)
    if len(angles) <= len(_ARCADE_RADII) // 2:
        raise NoValueError(f"no {name} arcade")
    return {f"{name}_arcade_angle_deg": math.degrees(np.median(angles))}


def _arcade(name: str) -> Measurement:
    definition = (
        f"the angle, at the disc's centre, between the widest temporal {plural_of(name)} above and "
        f"below the fovea: the median over circles at {_ARCADE_RADII[0]} to {_ARCADE_RADII[-1]} of its distance"
    )
    quantity = Quantity(f"{name}_arcade_angle", definition, ("deg",))
    return Measurement((name, "disc", "fovea"), [quantity], partial(_arcade_angle, name))


_EYE = Quantity("eye", "`left` or `right`: as the list or a DICOM file states it, or else as the photograph shows it")
_AXIS = [
    Quantity("disc_fovea_distance", "from centre to centre", LENGTH, plot="Disc to fovea, in FOV diameters"),
    Quantity("disc_fovea_angle", "of that line from the horizontal; positive if the fovea is the lower", ("deg",)),
]
MEASUREMENTS = [
    *(_of_structure(structure) for structure in STRUCTURES.values() if structure.shape != "lines"),
    Measurement(("disc", "fovea"), [_EYE], lambda fundus: {"eye": eye_of(fundus.masks) or ""}),
    Measurement(("disc", "fovea"), _AXIS, _axis),
    *map(_arcade, VESSEL_CLASSES),
]
