"""Measure anyone's masks."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from monai_vessel.data.pairing import identifier, index_folder, single_file, without_role
from monai_vessel.errors import StrPath, UnreadableError, VesselError, cause_of
from monai_vessel.evaluation.predictions import read_painted_mask
from monai_vessel.formats import read_mask
from monai_vessel.formats.files import existing_folder
from monai_vessel.formats.read import check_is_label, size_mismatch
from monai_vessel.formats.stamps import is_result
from monai_vessel.morphometry.measures import check_spacing
from monai_vessel.results.inputs import list_inputs, with_distinct_places
from monai_vessel.results.rows import Row, measured, segment_rows, stated_spacing
from monai_vessel.structures import VESSEL
from monai_vessel.threads import in_threads


class Measured(NamedTuple):
    """One mask's row of the table, and its rows of the table of segments."""

    row: Row
    segments: list[Row]


class MaskSet:
    """Mask files, and folders of them, in which ``segment``'s other results are passed over.

    Args:
        inputs: the files and folders.
        fov_folder: a FOV mask for each, named like it but for endings such as ``_mask`` and ``_fov``.
        mm_per_px: replaces any spacing in DICOM files.
    """

    def __init__(self, inputs: Iterable[StrPath], fov_folder: Path | None, mm_per_px: float | None) -> None:
        check_spacing(mm_per_px)
        found = list_inputs(inputs)
        masks = with_distinct_places([source for source in found.sources if not is_result(source.path, but=["mask"])])
        self.places = {source.path: source.place for source in masks}
        self.unreadable, self.passed_over = found.unreadable, found.passed_over
        self.count = len(self.places) + len(self.unreadable)
        if not self.count:
            raise VesselError("There are no masks to measure.")
        self.fov_folder = fov_folder
        self.mm_per_px = mm_per_px
        self._fovs: dict[str, list[Path]] = {}
        for name, paths in index_folder(existing_folder(fov_folder).resolve()).items() if fov_folder else ():
            usable = [path for path in paths if path not in self.places and not is_result(path, but=["fov"])]
            for key in {without_role(name), Path(without_role(name)).name}:
                self._fovs.setdefault(key, []).extend(usable)

    def _fov_of(self, path: Path) -> Path:
        name = without_role(identifier(self.places[path], Path()))
        candidates = self._fovs.get(name) or self._fovs.get(Path(name).name, [])
        exact = [fov for fov in candidates if fov.name == path.name.replace("_mask.png", "_fov.png")]
        if (found := single_file(exact or candidates)) is None:
            raise VesselError("there is no FOV mask for it")
        return found

    def _measure(self, path: Path, with_segments: bool) -> Measured:
        row = {"file": self.places[path].as_posix()}
        try:
            mask = check_is_label(read_painted_mask(path))
            fov = read_mask(self._fov_of(path)) if self.fov_folder else None
            if fov is not None and fov.shape != mask.shape:
                raise size_mismatch(self._fov_of(path).name, fov.shape, "the mask", mask.shape)
            values, found = measured({VESSEL: mask}, fov, self.mm_per_px or stated_spacing(path))
        except Exception as error:
            is_of_fov = isinstance(error, UnreadableError) and error.path != path
            message = "its FOV mask: " * is_of_fov + cause_of(error).replace(str(path), path.name)
            return Measured(row | {"status": "failed", "message": message}, [])
        message = values["message"] if mask.any() else "the mask is empty"
        status = {"status": "flagged" if message else "ok", "message": message}
        return Measured(row | values | status, segment_rows(found) if with_segments else [])

    def measure(self, with_segments: bool = False) -> Iterator[Measured]:
        """A result for each mask. One that fails does not stop the others."""
        yield from in_threads(lambda path: self._measure(path, with_segments), self.places)
        for folder, cause in self.unreadable.items():
            yield Measured({"file": folder.name, "status": "failed", "message": cause}, [])
