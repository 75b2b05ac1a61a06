"""The structures of the retina that a model can segment.

The table :data:`STRUCTURES` decides the names of result files and label folders, the overlays, the table's columns,
the scores, 3D Slicer's segments and those of a DICOM SEG. To add a structure, add a row to it.
"""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from monai_vessel.errors import VesselError

__all__ = ["STRUCTURES", "Structure"]

Mask = NDArray[np.bool_]
Masks = Mapping[str, Mask]
"""Masks on one grid, by structure."""


class Structure(NamedTuple):
    """One row of the table.

    Args:
        name: what options, files and columns call it.
        shape: ``lines`` and ``area`` are masks. A ``point`` is a position, and its mask is a dot.
        value: its number in a label map.
        colour: red, green and blue, from 0 to 255.
        title: the label of its segment in a DICOM SEG.
        code: its SNOMED CT code, and that code's meaning.
    """

    name: str
    shape: Literal["lines", "area", "point"]
    value: int
    colour: tuple[int, int, int]
    title: str
    code: tuple[str, str]


# Yellow and blue stay apart with red-green colour deficiency, and stand out from a retina, which red would not.
_ROWS = [
    Structure("vessel", "lines", 1, (0, 255, 255), "Retinal vessels", ("59820001", "Blood vessel")),
    Structure("artery", "lines", 2, (255, 240, 60), "Retinal arteries", ("51114001", "Artery")),
    Structure("vein", "lines", 3, (0, 90, 255), "Retinal veins", ("29092000", "Vein")),
    Structure("disc", "area", 5, (0, 110, 60), "Optic disc", ("81016008", "Optic nerve head")),
    Structure("fovea", "point", 6, (255, 170, 255), "Fovea", ("67046006", "Fovea centralis")),
]
STRUCTURES = {row.name: row for row in _ROWS}
"""Every structure, by name."""

VESSEL = "vessel"
VESSEL_CLASSES = ("artery", "vein")
"""The structures that together are the vessels."""
CROSSING = Structure("crossing", "lines", 4, (255, 255, 255), "", ("", ""))
"""The class of a label map for pixels that are both artery and vein. It is no structure of its own."""
CLASSES = {row.name: row for row in sorted([*_ROWS, CROSSING], key=lambda row: row.value)}
"""Every class that a label map can hold, by name."""


def checked_names(names: str | Iterable[str]) -> tuple[str, ...]:
    """One name or several as a tuple, or an error if one is unknown or repeated."""
    names = (names,) if isinstance(names, str) else tuple(names)
    for name in names:
        if name not in STRUCTURES:
            raise VesselError(f"There is no structure '{name}'. Known: {', '.join(STRUCTURES)}.")
        if names.count(name) > 1:
            raise VesselError(f"The structure '{name}' is named twice.")
    return names


def implied_by(names: Iterable[str]) -> tuple[str, ...]:
    """These structures in the table's order, with the vessels if both arteries and veins are among them."""
    given = set(names)
    return tuple(name for name in STRUCTURES if name in given or (name == VESSEL and given >= set(VESSEL_CLASSES)))


def with_vessels(arrays: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """The mask of each structure that is :func:`implied_by` these."""
    return {
        name: arrays[name] if name in arrays else np.maximum(*(arrays[part] for part in VESSEL_CLASSES))
        for name in implied_by(arrays)
    }


def classes_of(names: Iterable[str]) -> list[str]:
    """The classes of a label map that shows these structures."""
    given = set(names)
    return [name for name in CLASSES if name in given or (name == CROSSING.name and given >= set(VESSEL_CLASSES))]


def layers(masks: Masks) -> list[tuple[Structure, Mask]]:
    """Each class with its mask, in the order of painting: areas, then lines, then points."""
    rows = sorted(map(CLASSES.__getitem__, classes_of(masks)), key=lambda row: (row.shape != "area", row.shape))
    return [
        (row, np.logical_and(*map(masks.__getitem__, VESSEL_CLASSES)) if row is CROSSING else masks[row.name])
        for row in rows
    ]


def label_map(masks: Masks, values: Mapping[str, int] | None = None) -> NDArray[np.uint8]:
    """One class number for each pixel: the table's, or the one that ``values`` gives its class."""
    painted: Any = None
    for row, mask in layers(masks):
        value = np.uint8(values[row.name] if values else row.value)
        painted = mask.view(np.uint8) * value if painted is None else np.where(mask, value, painted)
    return painted
