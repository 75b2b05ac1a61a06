"""Refuse labels that nothing can be learned from."""

from collections.abc import Iterable, Mapping
from typing import Any

from monai_vessel.errors import VesselError, listing
from monai_vessel.formats import read_label, read_photograph
from monai_vessel.formats.read import align
from monai_vessel.imaging.retina import lies_on_vessels
from monai_vessel.threads import in_threads

EMPTY = "mark no vessel"
ASTRAY = "do not lie on their photograph's vessels, and may be swapped, mirrored or shifted"


def fault_of_label(image: str, label: str) -> str | None:
    """``EMPTY``, ``ASTRAY``, or None for a label that fits its photograph. Both are files."""
    photograph = read_photograph(image)
    mask = align(read_label(label), label, photograph, image)
    return EMPTY if not mask.any() else None if lies_on_vessels(mask, photograph) else ASTRAY


def check_labels(items: Iterable[Mapping[str, Any]]) -> None:
    """Name every label of a data list that is empty, or is not its photograph's."""
    pairs = list(dict.fromkeys((str(item["image"]), str(item["label"])) for item in items))
    faults: dict[str | None, list[str]] = {}
    for (_, label), fault in zip(pairs, in_threads(lambda pair: fault_of_label(*pair), pairs), strict=True):
        faults.setdefault(fault, []).append(label)
    if problems := [f"These labels {fault}: {listing(labels)}." for fault, labels in faults.items() if fault]:
        raise VesselError(" ".join(problems))
