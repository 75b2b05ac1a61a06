"""Divide cases into training, validation and test parts."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from monai_vessel.data.cases import Case, labelled_with
from monai_vessel.errors import VesselError, listing
from monai_vessel.formats.files import content_hash
from monai_vessel.structures import VESSEL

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
    cases: list[Case],
    split: str = "efdg",
    *,
    validation: float | Sequence[str] = 0.2,
    seed: int = 0,
    structures: Sequence[str] = (VESSEL,),
) -> tuple[list[Case], list[Case]]:
    """Training and validation cases. Test cases are in neither.

    Args:
        cases: what there is.
        split: which paper's split public sets follow, or ``all`` to use every photograph.
        validation: the identifiers to validate on, or the share to draw where the data declares no validation part.
        seed: for that draw.
        structures: what is to be learned. Cases that label none of these are left out.
    """
    cases = assign_parts(cases, split)
    usable, person = labelled_with([case for case in cases if case.part != "test"], structures), _people(cases)
    _check_apart([case for case in cases if case.part], person)
    if isinstance(validation, int | float):
        if not 0 < validation < 1:
            raise VesselError(f"The validation share must lie between 0 and 1, and is {validation}.")
        held = {case.image for case in usable if case.part == "validation"}
        held = held or _draw(usable, person, validation, seed, structures)
    else:
        names = {str(name).casefold() for name in validation}
        if unknown := names - {case.id for case in usable}:
            raise VesselError(f"These validation identifiers are not in the data: {listing(sorted(unknown))}.")
        held = {case.image for case in usable if case.id in names}
    training = [case for case in usable if case.image not in held]
    drawn = [replace(case, part="validation" if case.image in held else "training") for case in usable]
    _check_apart(drawn + [case for case in cases if case.part == "test"], person)
    if not training or not held:
        raise VesselError(
            "Training needs one labelled photograph to learn from and another, of another person, to validate on. "
            f"Outside the test part there are only these: {listing(case.image for case in usable) or 'none'}."
        )
    return training, list({case.image: case for case in usable if case.image in held}.values())


def _people(cases: list[Case]) -> dict[Path, str]:
    """For each photograph, a name that it shares with the others of its group, and with every copy of any of them."""
    sizes = {case.image: case.image.stat().st_size if case.image.is_file() else 0 for case in cases}
    repeated = {size for size, count in Counter(sizes.values()).items() if size and count > 1}
    leader: dict[str, str] = {}

    def lead(name: str) -> str:
        while name in leader:
            name = leader[name]
        return name

    first_of: dict[str, str] = {}
    names = [(case.image, str(case.group or case.image)) for case in cases]
    for (image, name), case in zip(names, cases, strict=True):
        is_compared = sizes[image] in repeated and not (case.source and case.source.splits)  # papers' splits are kept
        other = first_of.setdefault(content_hash(image) if is_compared else str(image.resolve()), name)
        if lead(name) != lead(other):
            leader[lead(name)] = lead(other)
    return {image: lead(name) for image, name in names}


def _check_apart(cases: list[Case], person: dict[Path, str]) -> None:
    """Refuse a split with one person, or one photograph, in two parts."""
    first_of: dict[str, Case] = {}
    for case in cases:
        first = first_of.setdefault(person[case.image], case)
        if first.part != case.part:
            same = (
                f"are both of the group '{case.group}'"
                if case.group and case.group == first.group
                else "are the same photograph"
            )
            raise VesselError(
                f"{first.image} in {first.part} and {case.image} in {case.part} {same}. Keep them in one part."
            )


def _draw(cases: list[Case], person: dict[Path, str], share: float, seed: int, structures: Sequence[str]) -> set[Path]:
    """The photographs of a share of the people, drawn apart among those who have labels of the same structures."""
    labelled: dict[str, set[str]] = {}
    for case in cases:
        labelled.setdefault(person[case.image], set()).update(set(structures) & set(case.labels.structures))
    strata: dict[frozenset[str], list[str]] = {}
    for name in sorted(labelled):
        strata.setdefault(frozenset(labelled[name]), []).append(name)
    drawn = set()
    for people in strata.values() if len(strata) < len(labelled) else [sorted(labelled)]:
        count = min(max(round(share * len(people)), 1), max(len(people) - 1, 0))
        drawn |= set(random.Random(seed).sample(people, count))
    return {case.image for case in cases if person[case.image] in drawn}


def for_scoring(
    cases: list[Case], split: str = "efdg", part: str = "test", structures: Sequence[str] = (VESSEL,)
) -> list[Case]:
    """The cases of one part, which has to be complete. Data that declares no parts is taken whole.

    Args:
        cases: what there is.
        split: which paper's split public sets follow, or ``all`` to use every photograph.
        part: ``training``, ``validation`` or ``test``.
        structures: what is to be scored. Cases that label none of these are left out.
    """
    check_names(split, part)
    cases = assign_parts(cases, split)
    _check_apart([case for case in cases if case.part], _people(cases))
    chosen = [case for case in cases if case.part in (part, None)]
    for known in {case.source.title: case.source for case in cases if case.source}.values():
        parts = known.splits.get("efdg" if split == "all" else split, {})
        expected = " ".join(names for name, names in parts.items() if split == "all" or name == part).split()
        if missing := set(expected) - {case.id for case in chosen if case.source is known}:
            raise VesselError(f"This copy of {known.title} lacks the photographs: {listing(sorted(missing))}.")
    if not chosen:
        raise VesselError(f"The data has no {part} part. Choose another part, or the split 'all'.")
    return labelled_with(chosen, structures)
