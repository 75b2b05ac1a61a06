"""Keep a photograph's arteries and veins together equal to its vessels, whichever of the three a person has changed."""

from collections.abc import Collection

import numpy as np

from monai_vessel.formats.stamps import KINDS
from monai_vessel.imaging.vessel_classes import fitted
from monai_vessel.results.files import Files
from monai_vessel.results.record import Record
from monai_vessel.structures import VESSEL, VESSEL_CLASSES, Mask, Masks

LINKED = {KINDS[name]: name for name in (VESSEL, *VESSEL_CLASSES)}
"""The three kinds of result, each with its structure."""
MADE_FROM = "classes"
"""The key of the record's ``made_from`` that holds their :func:`state` when they last agreed."""


def state(record: Record) -> str:
    """Text that changes with any pixel of the three masks, or "" if one is missing."""
    return " ".join(str(record.files[kind].found) for kind in LINKED) if LINKED.keys() <= record.files.keys() else ""


def corrections_behind(record: Record, kind: str) -> str:
    """Text that changes with each correction that the model's mask of this kind has to follow."""
    others = {other: found for other, found in record.corrections.items() if other in LINKED and other != kind}
    return str(others) if kind in LINKED and others else ""


def changes(files: Files, just_made: Collection[str]) -> dict[str, Mask]:
    """The new pixels of each uncorrected mask that no longer agrees with the other two, by kind.

    Args:
        files: a photograph's results.
        just_made: the kinds that a model has written in this run.
    """
    record, made = files.record, LINKED.keys() & just_made
    free = LINKED.keys() - record.corrections.keys()
    if state(record) in ("", record.made_from.get(MADE_FROM)) or len(made) == len(LINKED):
        return {}
    if len(free) == len(LINKED) and not made and MADE_FROM not in record.made_from:
        return {}  # as one model left them
    masks = {name: files.mask(kind) for kind, name in LINKED.items()}
    if "mask" in free and len(free) < len(LINKED):
        wanted = {VESSEL: np.logical_or(*(masks[name] for name in VESSEL_CLASSES))}
    else:
        wanted = fitted(masks)
    return {KINDS[name]: mask for name, mask in wanted.items() if KINDS[name] in free and (mask != masks[name]).any()}


def objection(record: Record, masks: Masks) -> str:
    """A flag for corrections that contradict each other, which only their author can mend; or ""."""
    if not state(record) or len(LINKED.keys() & record.corrections.keys()) < 2:
        return ""
    agree = np.array_equal(masks[VESSEL], np.logical_or(*(masks[name] for name in VESSEL_CLASSES)))
    return "" if agree else "the corrected arteries and veins are not the corrected vessels"
