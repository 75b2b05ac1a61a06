"""Refuse labels that nothing can be learned from."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from monai_vessel.errors import VesselError, listing
from monai_vessel.formats import read_photograph
from monai_vessel.formats.labels import Label
from monai_vessel.imaging.retina import lies_on_vessels
from monai_vessel.structures import VESSEL, VESSEL_CLASSES
from monai_vessel.threads import in_threads

EMPTY = "mark no vessel"
ASTRAY = "do not lie on their photograph's vessels, and may be swapped, mirrored or shifted"


def fault_of_label(image: str, label: Label, structures: Sequence[str]) -> str | None:
    """``EMPTY``, ``ASTRAY``, or None for a label that fits the photograph in the file ``image``.

    Only vessels can be held against a photograph. Any other structure may lie anywhere, or be absent.
    """
    photograph = read_photograph(image)
    truths = label.read(structures, photograph, image)
    if not (vessels := [truths[name] > 0 for name in (VESSEL, *VESSEL_CLASSES) if name in truths]):
        return None
    mask = np.logical_or.reduce(vessels)
    return EMPTY if not mask.any() else None if lies_on_vessels(mask, photograph) else ASTRAY


def check_labels(items: Iterable[Mapping[str, Any]], structures: Sequence[str] = (VESSEL,)) -> None:
    """Name every label of a data list that is empty, or is not its photograph's."""
    unique = {(str(item["image"]), str(item["label"])): Label.parse(item["label"]) for item in items}
    found = in_threads(lambda key: fault_of_label(key[0], unique[key], structures), unique)
    faults: dict[str | None, list[Any]] = {}
    for label, fault in zip(unique.values(), found, strict=True):
        faults.setdefault(fault, []).extend(label.files[:1])
    if problems := [f"These labels {fault}: {listing(labels)}." for fault, labels in faults.items() if fault]:
        raise VesselError(" ".join(problems))
