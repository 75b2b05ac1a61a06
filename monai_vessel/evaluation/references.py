"""What predictions are scored against."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from monai_vessel.data import for_scoring, public_set
from monai_vessel.data.cases import bare, index_folder, match, only, public_cases
from monai_vessel.data.splits import assign_parts
from monai_vessel.errors import VesselError, listing
from monai_vessel.imaging import find_fov, read_label, read_mask, read_photograph
from monai_vessel.imaging.decode import named_errors
from monai_vessel.imaging.files import existing_folder, find_pictures, stem_of
from monai_vessel.imaging.read import align, size_mismatch
from monai_vessel.scoring.structure import Mask


class Reference(NamedTuple):
    label: Path
    fov: Path | None = None
    photograph: Path | None = None

    def read(self) -> tuple[Mask, Mask | None]:
        """The label, and the FOV: from its own file, else from the photograph, else none."""
        label = read_label(self.label)
        if self.fov:
            fov = read_mask(self.fov)
            if fov.shape != label.shape:
                raise size_mismatch(self.fov, fov.shape, self.label, label.shape)
            return label, fov
        if not self.photograph:
            return label, None
        photograph = read_photograph(self.photograph)
        with named_errors(self.photograph):
            fov = find_fov(photograph)
        return align(label, self.label, photograph, self.photograph), fov


@dataclass
class References:
    """References by identifier, and the words that describe them in a protocol."""

    by_name: dict[str, Reference]
    description: str
    is_flat: bool = False
    """Whether a prediction's name alone identifies it, whatever sub-folder it is in."""

    @property
    def region(self) -> str:
        ways = {
            "inside the FOV (given masks)"
            if fov
            else "inside the FOV (found in the photographs)"
            if photograph
            else "whole image"
            for _, fov, photograph in self.by_name.values()
        }
        return " or ".join(sorted(ways))

    def without_fov(self) -> "References":
        return References(
            {name: Reference(label) for name, (label, _, _) in self.by_name.items()}, self.description, self.is_flat
        )


def from_folders(labels: Path, fovs: Path | None = None, photographs: Path | None = None) -> References:
    """Every label in a folder, with its FOV mask or photograph if those folders are given."""
    found = {name: path for name, paths in index_folder(existing_folder(labels)).items() if (path := only(paths))}
    if not found:
        raise VesselError(f"No labels in {labels}.")

    def partners(folder: Path | None) -> dict[str, Path | None]:
        if folder is None:
            return dict.fromkeys(found)
        matched = match(found, index_folder(existing_folder(folder)))
        if missing := [found[name] for name, path in matched.items() if path is None]:
            raise VesselError(f"{folder} has nothing for {listing(missing)}.")
        return matched

    fov_of, photograph_of = partners(fovs), partners(photographs)
    return References(
        {name: Reference(path, fov_of[name], photograph_of[name]) for name, path in found.items()}, str(labels)
    )


def from_public_set(
    name: str, folder: Path, predictions: Path, split: str | None = None, part: str = "test", observer: int = 1
) -> References:
    """One part of a public set. Without ``split``, the split whose photographs the predictions are closest to."""
    known = public_set(name)
    cases = public_cases(known, find_pictures(existing_folder(folder)))
    if not cases:
        raise VesselError(
            f"{folder} does not hold {known.title} as its archives unpack. `monai-vessel download {name}` helps."
        )
    if split is None:
        predicted = {bare(Path(key).name) for key in index_folder(existing_folder(predictions))}

        def misfit(candidate: str) -> int:
            chosen = (case for case in assign_parts(cases, candidate) if case.part in (part, None))
            return len(predicted ^ {bare(stem_of(case.image).casefold()) for case in chosen})

        split = min(("efdg", "gcc", "all") if part == "test" else ("efdg", "gcc"), key=misfit)
    chosen = for_scoring(cases, split, part)
    by_name = {}
    for case in chosen:
        label = case.label if observer == 1 else case.second_label
        if label is None:
            raise VesselError(f"There is no second observer's label for {case.image}.")
        by_name[stem_of(case.image).casefold()] = Reference(label, case.fov, case.image)
    if len(by_name) < len(chosen):
        raise VesselError(f"{known.title}'s parts use the same file names. Score one --part at a time.")
    which = (
        "all photographs" if chosen[0].part is None else f"{part} part" + f" of the {split} split" * bool(known.splits)
    )
    return References(
        by_name, f"{known.title}, {which}, {'first' if observer == 1 else 'second'} observer", is_flat=True
    )
