"""Measure anyone's masks."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from monai_vessel.cohort.mask_files import Partners, grouped
from monai_vessel.errors import StrPath, UnreadableError, VesselError, cause_of
from monai_vessel.evaluation.predictions import read_painted_mask
from monai_vessel.formats import Label, read_mask
from monai_vessel.formats.classes import read_classes
from monai_vessel.formats.labels import read_structure
from monai_vessel.formats.read import check_is_label, size_mismatch
from monai_vessel.morphometry.fundus import Fundus
from monai_vessel.morphometry.measures import check_spacing
from monai_vessel.results.inputs import Source, list_inputs, with_distinct_places
from monai_vessel.results.rows import Row, measured, segment_rows, stated_spacing, with_message
from monai_vessel.structures import VESSEL, VESSEL_CLASSES, Mask, with_vessels
from monai_vessel.threads import in_threads


class Measured(NamedTuple):
    """One mask's row of the table, and its rows of the table of segments."""

    row: Row
    segments: list[Row]


def _title(kind: str) -> str:
    return "FOV" if kind == "fov" else kind


def _read(kind: str, path: Path, root: Path) -> dict[str, Mask]:
    """What one file holds. A mask of vessels is a label map if there is a ``classes.json`` at the top of its folder."""
    if kind == "fov":
        return {kind: read_mask(path)}
    if kind != VESSEL:
        return {kind: read_structure(path, kind)}
    if classes := read_classes(root):
        label = Label(path, classes)
        return {name: truth > 0 for name, truth in label.read(label.structures).items()}
    return {VESSEL: check_is_label(read_painted_mask(path))}


class MaskSet:
    """Mask files, and folders of them, in which ``segment``'s other results are passed over.

    Args:
        inputs: the files and folders. Without any, the arteries and the veins of ``folders`` are the vessels.
        folders: for ``fov`` or for any structure, a folder with such a mask for each input.
        mm_per_px: replaces any spacing in DICOM files.
    """

    def __init__(self, inputs: Iterable[StrPath], folders: Mapping[str, Path], mm_per_px: float | None) -> None:
        check_spacing(mm_per_px)
        if not (inputs := list(inputs)) and not folders.keys() >= set(VESSEL_CLASSES):
            raise VesselError("Give masks of the vessels, or both --artery and --vein.")
        found = list_inputs(inputs or [folders["artery"]])
        groups = grouped(found.sources)
        if not inputs:
            groups = {source: {"artery": files.get("artery", source.path)} for source, files in groups.items()}
        self.groups = dict(zip(with_distinct_places(list(groups)), groups.values(), strict=True))
        self._roots = {source.path: source.root for source in groups}
        self.unreadable, self.passed_over = found.unreadable, found.passed_over
        self.count = len(self.groups) + len(self.unreadable)
        if not self.count:
            raise VesselError("There are no masks to measure.")
        self.mm_per_px = mm_per_px
        kinds = (kind for kind in folders if inputs or kind != "artery")
        self._partners = [Partners(folders[kind], kind, self._roots) for kind in kinds]

    def _fundus(self, source: Source, files: Mapping[str, Path]) -> Fundus:
        masks: dict[str, Mask] = {}
        for kind, path in sorted(files.items(), key=lambda item: item[1] != source.path):
            try:
                read = _read(kind, path, self._roots[source.path])
            except UnreadableError as error:
                raise VesselError(f"its {_title(kind)} mask: " * (path != source.path) + cause_of(error)) from None
            shape, own = (next(iter(each.values())).shape for each in (masks or read, read))
            if own != shape:
                raise size_mismatch(path.name, own, "the mask", shape)
            masks |= read
        fov = masks.pop("fov", None)
        if VESSEL not in (masks := with_vessels(masks)):
            raise VesselError("it needs a mask of the vessels, or of both the arteries and the veins")
        return Fundus(masks, fov)

    def _measure(self, source: Source, with_segments: bool) -> Measured:
        row, path = {"file": source.place.as_posix()}, source.path
        try:
            found = {partners.kind: partners.of(source) for partners in self._partners}
            missing = [f"there is no {_title(kind)} mask for it" for kind, file in found.items() if file is None]
            if found.get("fov", path) is None:
                raise VesselError("there is no FOV mask for it")
            fundus = self._fundus(source, self.groups[source] | {kind: file for kind, file in found.items() if file})
            values = with_message(measured(fundus, self.mm_per_px or stated_spacing(path)), *missing)
            segments = segment_rows(fundus, values["mm_per_px"]) if with_segments else []
        except Exception as error:
            return Measured(row | {"status": "failed", "message": cause_of(error).replace(str(path), path.name)}, [])
        message = values["message"] if fundus.masks[VESSEL].any() else "the mask is empty"
        return Measured(row | values | {"status": "flagged" if message else "ok", "message": message}, segments)

    def measure(self, with_segments: bool = False) -> Iterator[Measured]:
        """A result for each mask. One that fails does not stop the others."""
        yield from in_threads(lambda source: self._measure(source, with_segments), self.groups)
        for folder, cause in self.unreadable.items():
            yield Measured({"file": folder.name, "status": "failed", "message": cause}, [])
