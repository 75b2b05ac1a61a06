"""What predictions are scored against."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monai_vessel.data import for_scoring, public_set
from monai_vessel.data.cases import public_cases
from monai_vessel.data.label_folder import LabelFolder
from monai_vessel.data.pairing import Index, index_folder, index_masks, index_photographs, match, without_role
from monai_vessel.data.splits import assign_parts
from monai_vessel.errors import VesselError, listing, named_errors
from monai_vessel.evaluation.topology import Mask
from monai_vessel.formats import Label, read_mask, read_photograph
from monai_vessel.formats.classes import Truth
from monai_vessel.formats.decode import exif_orientation
from monai_vessel.formats.files import existing_folder, find_pictures, stem_of
from monai_vessel.formats.read import align
from monai_vessel.imaging import find_fov


class Reference(NamedTuple):
    """The files that a prediction is scored against."""

    label: Label
    fov: Path | None = None
    photograph: Path | None = None
    is_whole_image: bool = False

    def read(self, structures: Iterable[str]) -> tuple[dict[str, Truth], Mask | None, NDArray[np.uint8] | None]:
        """Some structures' labels; the FOV, from its file or else from the photograph; and the photograph, if needed.

        The first two lie on the grid of the photograph as a viewer shows it.
        """
        fov = read_mask(self.fov) if self.fov and not self.is_whole_image else None
        needs_fov = fov is None and not self.is_whole_image
        if not (self.photograph and (needs_fov or exif_orientation(self.photograph) != 1)):
            return self.label.read(structures), fov, None
        photograph = read_photograph(self.photograph)
        truths = self.label.read(structures, photograph, self.photograph)
        if fov is not None:
            return truths, align(fov, str(self.fov), photograph, self.photograph, vessels=False), photograph
        with named_errors(self.photograph):
            return truths, find_fov(photograph) if needs_fov else None, photograph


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
            "whole image"
            if is_whole_image or not (fov or photograph)
            else f"inside the FOV ({'given masks' if fov else 'found in the photographs'})"
            for _, fov, photograph, is_whole_image in self.by_name.values()
        }
        return " or ".join(sorted(ways))

    def without_fov(self) -> "References":
        """The same references, scored over the whole image."""
        return replace(self, by_name={name: each._replace(is_whole_image=True) for name, each in self.by_name.items()})


def from_folders(labels: Path, fovs: Path | None = None, photographs: Path | None = None) -> References:
    """Every label in a folder, with its FOV mask or photograph if those folders are given."""
    in_folder = LabelFolder.at(labels)
    found = in_folder.match(in_folder.identifiers())
    if not found:
        raise VesselError(f"No labels in {labels}.")

    def partners(folder: Path | None, indexed: Callable[[Path], Index]) -> dict[str, Path | None]:
        if folder is None:
            return dict.fromkeys(found)
        matched = match(found, indexed(existing_folder(folder)))
        if missing := [found[name].files[0] for name, path in matched.items() if path is None]:
            raise VesselError(f"{folder} has nothing for {listing(missing)}.")
        return matched

    fov_of = partners(fovs, lambda folder: index_masks(index_folder(folder), "fov"))
    photograph_of = partners(photographs, index_photographs)
    return References(
        {name: Reference(label, fov_of[name], photograph_of[name]) for name, label in found.items()}, str(labels)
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
        predicted = {without_role(Path(key).name) for key in index_folder(existing_folder(predictions))}

        def misfit(candidate: str) -> int:
            chosen = (case for case in assign_parts(cases, candidate) if case.part in (part, None))
            return len(predicted ^ {without_role(stem_of(case.image).casefold()) for case in chosen})

        split = min(("efdg", "gcc", "all") if part == "test" else ("efdg", "gcc"), key=misfit)
    chosen = for_scoring(cases, split, part)
    by_name = {}
    for case in chosen:
        label = case.label if observer == 1 else case.second_label
        if label is None:
            raise VesselError(f"There is no second observer's label for {case.image}.")
        by_name[stem_of(case.image).casefold()] = Reference(Label(label), case.fov, case.image)
    if len(by_name) < len(chosen):
        raise VesselError(f"{known.title}'s parts use the same file names. Score one --part at a time.")
    which = (
        "all photographs" if chosen[0].part is None else f"{part} part" + f" of the {split} split" * bool(known.splits)
    )
    return References(
        by_name, f"{known.title}, {which}, {'first' if observer == 1 else 'second'} observer", is_flat=True
    )
