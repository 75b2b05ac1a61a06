"""One photograph's result files: notice what people have done to them, and write and remove them without loss."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monai_vessel.errors import UnreadableError, VesselError
from monai_vessel.formats import read_mask
from monai_vessel.formats.files import content_hash
from monai_vessel.formats.labels import read_structure
from monai_vessel.formats.read import is_painted, is_photograph
from monai_vessel.formats.stamps import ANATOMY_KINDS, ENDINGS, KINDS, MASK_KINDS, Stamp, checksum_of, stamp_of
from monai_vessel.results.folder import ResultsFolder
from monai_vessel.results.record import File, Record, signature_of
from monai_vessel.results.summary import Summary
from monai_vessel.structures import Masks

_STRUCTURE_OF = {kind: name for name, kind in KINDS.items()}


class Files:
    """Keeps ``record.files`` in step with the files on disk. The caller holds the record's lock, and saves it.

    Args:
        folder: the results.
        record: the photograph's record, which is changed in place.
    """

    def __init__(self, folder: ResultsFolder, record: Record) -> None:
        self.folder = folder
        self.record = record
        self._masks: dict[str, NDArray[np.bool_]] = {}

    def path(self, kind: str) -> Path:
        return self.folder.file(self.record.base, kind)

    def mask(self, kind: str) -> NDArray[np.bool_]:
        """The pixels of one of ``MASK_KINDS``, as they are on disk."""
        if kind not in self._masks:
            name = _STRUCTURE_OF.get(kind) if self.record.files[kind].is_corrected else None
            try:
                self._masks[kind] = read_structure(self.path(kind), name) if name else read_mask(self.path(kind))
            except UnreadableError as error:
                raise VesselError(f"{self.path(kind).name} cannot be used: {error.cause}") from error
        shape = list(self._masks[kind].shape)
        if self.record.shape and shape != self.record.shape:
            sizes = ["{1} x {0}".format(*each) for each in (shape, self.record.shape)]
            raise VesselError(f"{self.path(kind).name} is {sizes[0]} pixels, but the photograph is {sizes[1]}")
        return self._masks[kind]

    def structures(self) -> Masks:
        """The mask of each structure that is on disk."""
        return {name: self.mask(kind) for name, kind in KINDS.items() if kind in self.record.files}

    def _is_a_photograph(self, kind: str) -> bool:
        return is_photograph(self.path(kind)) if kind in self.record.files else not is_painted(self.path(kind))

    def is_taken(self, kind: str) -> bool:
        """Whether a photograph with a name such as ``1_disc.png`` lies where this result would."""
        return kind in ANATOMY_KINDS and kind not in self.record.files and is_photograph(self.path(kind))

    def notice_changes(self) -> None:
        """Look again at each file that has been saved, added or deleted since the record was."""
        files, signatures = self.record.files, self.folder.signatures(self.record.base)
        for kind in files.keys() - signatures.keys():
            del files[kind]
        for kind, signature in signatures.items():
            if kind in files and files[kind].signature == signature:
                continue
            stamp = stamp_of(self.path(kind))
            if stamp and stamp.photograph not in (None, self.record.content):
                stamp = None  # another photograph's result, which someone has put here
            if kind in ANATOMY_KINDS and not stamp and self._is_a_photograph(kind):
                files.pop(kind, None)
                continue
            if kind in MASK_KINDS:
                self._notice_mask(kind, stamp)
            elif stamp and (kind not in files or files[kind].digest != stamp.digest):
                files[kind] = File(digest=stamp.digest)  # a run was killed before it could record this one
            if kind in files:
                files[kind].signature = signature

    def _notice_mask(self, kind: str, stamp: Stamp | None) -> None:
        file = self.record.files.setdefault(kind, File())
        self._masks.pop(kind, None)
        file.found = None
        with suppress(UnreadableError):  # the cause is reported when the mask is used
            file.found = checksum_of(read_mask(self.path(kind)))
        if stamp and stamp.photograph and stamp.checksum == file.found:
            file.written, file.digest = stamp.checksum, stamp.digest
            if kind == "mask":
                self.record.model = stamp.model

    def is_edited(self, kind: str) -> bool:
        """Whether a recorded file is not as this program wrote it."""
        file = self.record.files[kind]
        if kind in MASK_KINDS:
            return file.is_corrected
        return file.written != content_hash(self.path(kind)) if file.written else not stamp_of(self.path(kind))

    def discard(self, kind: str, reason: str = "was edited, and is out of date") -> None:
        """Take a result out of the folder, to be made again. It is set aside if a person has changed it."""
        if kind not in self.record.files:
            return
        if kind in _STRUCTURE_OF:
            Summary(self.folder).withdraw()
        if self.is_edited(kind):
            self.folder.set_aside(self.path(kind), reason)
        else:
            self.path(kind).unlink()
        del self.record.files[kind]
        self._masks.pop(kind, None)
        self.record.owed = sorted({*self.record.owed, kind} - _STRUCTURE_OF.keys())

    def discard_all(self) -> None:
        """Discard every result of a photograph that has been replaced."""
        self.notice_changes()
        self.folder.thumbnail(self.record.base).unlink(missing_ok=True)
        for kind in reversed(ENDINGS):
            self.discard(kind, "was edited, and its photograph has changed")

    def write(self, kind: str, stamp: Stamp, writer: Callable[[Path, str], Any], mask: Any = None) -> None:
        """Have ``writer`` save a result, given its path and its comment. A mask's pixels come as ``mask``."""
        path, checksum = self.path(kind), None if mask is None else checksum_of(mask)
        if signature_of(path):
            self.folder.set_aside(path, "was in the way")
        writer(path, stamp._replace(checksum=checksum).as_comment())
        written = content_hash(path) if mask is None else checksum
        self.record.files[kind] = File(signature_of(path), stamp.digest, written, checksum)
        self.record.owed = [other for other in self.record.owed if other != kind]
        if mask is not None:
            self._masks[kind] = mask
