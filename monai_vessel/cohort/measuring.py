"""Measure anyone's masks."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from monai_vessel.cohort.rows import Row, rounded, segment_rows
from monai_vessel.cohort.sharing import in_threads
from monai_vessel.data.cases import bare, identifier, index_folder, only
from monai_vessel.errors import UnreadableError, VesselError
from monai_vessel.evaluation.predictions import read_prediction
from monai_vessel.imaging import read_mask
from monai_vessel.imaging.decode import StrPath, named_errors
from monai_vessel.imaging.files import existing_folder
from monai_vessel.imaging.medical import dicom_spacing
from monai_vessel.imaging.read import check_is_label, size_mismatch
from monai_vessel.inference.outputs import is_result, sources
from monai_vessel.morphometry import measure
from monai_vessel.morphometry.measures import check_spacing


class Measured(NamedTuple):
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
        self.places = sources(inputs, own_kinds=["mask"])
        if not self.places:
            raise VesselError("There are no masks to measure.")
        self.fov_folder = fov_folder
        self.mm_per_px = mm_per_px
        self._fovs: dict[str, list[Path]] = {}
        for name, paths in index_folder(existing_folder(fov_folder)).items() if fov_folder else ():
            usable = [path for path in paths if path.absolute() not in self.places and not is_result(path, but=["fov"])]
            for key in {bare(name), Path(bare(name)).name}:
                self._fovs.setdefault(key, []).extend(usable)

    def _fov_of(self, path: Path) -> Path:
        name = bare(identifier(self.places[path], Path()))
        candidates = self._fovs.get(name) or self._fovs.get(Path(name).name, [])
        exact = [fov for fov in candidates if fov.name == path.name.replace("_mask.png", "_fov.png")]
        if (found := only(exact or candidates)) is None:
            raise VesselError(f"{self.fov_folder} has no FOV mask for it")
        return found

    def _measure(self, path: Path, with_segments: bool) -> Measured:
        row = {"file": self.places[path].as_posix()}
        try:
            with named_errors(path):
                if (mask := read_prediction(path)).dtype != bool:
                    raise VesselError(
                        "it has many grey levels, as a photograph or a probability map does: expected a mask"
                    )
                fov = read_mask(self._fov_of(path)) if self.fov_folder else None
                if fov is not None and fov.shape != mask.shape:
                    raise size_mismatch(self._fov_of(path), fov.shape, "the mask", mask.shape)
                found = measure(check_is_label(mask), fov, self.mm_per_px or dicom_spacing(path))
        except UnreadableError as error:
            return Measured(
                row | {"status": "failed", "message": error.cause if error.path == path else str(error)}, []
            )
        status = {"status": "ok"} if mask.any() else {"status": "flagged", "message": "the mask is empty"}
        return Measured(row | rounded(found.summary) | status, segment_rows(found) if with_segments else [])

    def measure(self, with_segments: bool = False) -> Iterator[Measured]:
        """A result for each mask. One that fails does not stop the others."""
        return in_threads(lambda path: self._measure(path, with_segments), self.places)
