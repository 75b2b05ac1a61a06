"""Divide cases into training, validation and test parts."""

import random
from collections.abc import Sequence
from dataclasses import replace

from monai_vessel.data.cases import Case, require_labels
from monai_vessel.errors import VesselError, listing

SPLITS = ("efdg", "gcc", "all")
PARTS = ("training", "validation", "test")


def check_names(split: str, part: str = "test") -> None:
    """Refuse an unknown split or part."""
    for kind, name, known in (("split", split, SPLITS), ("part", part, PARTS)):
        if name not in known:
            raise VesselError(f"There is no {kind} '{name}'. Known: {', '.join(known)}.")


def assign_parts(cases: list[Case], split: str) -> list[Case]:
    """Give the cases of public sets their part in a paper's split. With ``all``, no case has a part."""
    check_names(split)
    if split == "all":
        return [replace(case, part=None) for case in cases]
    assigned = []
    for case in cases:
        if case.source and case.source.splits:
            parts = [part for part, names in case.source.splits[split].items() if case.id in names.split()]
            assigned += [replace(case, part=part) for part in parts]
        else:
            assigned.append(case)
    return assigned


def for_training(
    cases: list[Case], split: str = "efdg", *, validation: float | Sequence[str] = 0.2, seed: int = 0
) -> tuple[list[Case], list[Case]]:
    """Training and validation cases. Test cases are in neither.

    Args:
        cases: what there is.
        split: which paper's split public sets follow, or ``all`` to use every photograph.
        validation: the identifiers to validate on, or the share to draw where the data declares no validation part.
        seed: for that draw.
    """
    usable = require_labels([case for case in assign_parts(cases, split) if case.part != "test"])
    if isinstance(validation, int | float):
        if not 0 < validation < 1:
            raise VesselError(f"The validation share must lie between 0 and 1, and is {validation}.")
        held = {case.image for case in usable if case.part == "validation"} or _draw(usable, validation, seed)
    else:
        names = {str(name).casefold() for name in validation}
        if unknown := names - {case.id for case in usable}:
            raise VesselError(f"These validation identifiers are not in the data: {listing(sorted(unknown))}.")
        held = {case.image for case in usable if case.id in names}
    training = [case for case in usable if case.image not in held]
    if not training or not held:
        raise VesselError(
            "Training needs one labelled photograph to learn from and another, of another person, to validate on. "
            f"Outside the test part there are only these: {listing(case.image for case in usable) or 'none'}."
        )
    return training, list({case.image: case for case in usable if case.image in held}.values())


def _draw(cases: list[Case], share: float, seed: int) -> set[object]:
    groups = sorted({str(case.group or case.image) for case in cases})
    count = min(max(round(share * len(groups)), 1), max(len(groups) - 1, 0))
    drawn = set(random.Random(seed).sample(groups, count))
    return {case.image for case in cases if str(case.group or case.image) in drawn}


def for_scoring(cases: list[Case], split: str = "efdg", part: str = "test") -> list[Case]:
    """The cases of one part, whole; data that declares no parts is taken entire."""
    check_names(split, part)
    chosen = [case for case in assign_parts(cases, split) if case.part in (part, None)]
    for known in {case.source.title: case.source for case in cases if case.source}.values():
        parts = known.splits.get("efdg" if split == "all" else split, {})
        expected = " ".join(names for name, names in parts.items() if split == "all" or name == part).split()
        if missing := set(expected) - {case.id for case in chosen if case.source is known}:
            raise VesselError(f"This copy of {known.title} lacks the photographs: {listing(sorted(missing))}.")
    if not chosen:
        raise VesselError(f"The data has no {part} part. Choose another part, or the split 'all'.")
    return require_labels(chosen)
