"""Between structures and the segments of 3D Slicer, whose plugin exchanges one label map for all of them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from monai_vessel.errors import VesselError
from monai_vessel.formats import Label
from monai_vessel.formats.classes import Classes
from monai_vessel.formats.decode import decode
from monai_vessel.structures import CLASSES, CROSSING, VESSEL, VESSEL_CLASSES, classes_of


def segment_numbers(structures: Iterable[str]) -> dict[str, int]:
    """Each segment's value in a label map for the plugin, which needs them to count up from 1."""
    return {name: number for number, name in enumerate(classes_of(structures), 1)}


def submitted_label(file: Path, info: dict[str, Any]) -> Label:
    """The label in a file that the plugin has submitted, or that the server has made for it.

    The plugin lists every segment, and numbers them in that order. An empty one counts as not labelled, since the
    annotator may never have looked for that structure.

    Args:
        file: the label map.
        info: what came with it.
    """
    names = [entry["name"] for entry in info.get("label_info", ())] or list(
        info.get("params", {}).get("label_names", ())
    )
    if CLASSES.keys().isdisjoint(set(names) - {VESSEL}):
        return Label(file)
    pixels = decode(file)
    classes: Classes = {}
    for number, name in enumerate(names, 1):
        if np.any(pixels == number):
            classes.setdefault(name, []).append(number)
    if CLASSES.keys().isdisjoint(classes.keys() - {VESSEL}):
        return Label(file)
    if unknown := classes.keys() - CLASSES.keys():
        raise VesselError(f"There is no structure '{min(unknown)}'. Rename that segment, or delete it.")
    if CROSSING.name in classes and not classes.keys() >= set(VESSEL_CLASSES):
        raise VesselError("A label with crossings needs arteries and veins too.")
    return Label(file, classes)
