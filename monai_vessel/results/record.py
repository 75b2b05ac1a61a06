"""What a results folder remembers of one photograph."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from monai_vessel.formats.stamps import ANATOMY_KINDS, MASK_KINDS, digest_of
from monai_vessel.imaging import Frame

FORMAT_VERSION = 3


def hash_of_path(path: Path | str) -> str:
    """What a record stores in place of a path, which may carry a patient's name."""
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:32]


def signature_of(path: Path | str) -> str:
    """Text that changes whenever a file does, without reading it; "" if there is no such file."""
    try:
        stat = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return ""
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_ino}"


@dataclass
class File:
    """One result, as it was when last looked at."""

    signature: str = ""
    digest: str = ""
    """What it was made from: its stamp's digest."""
    written: int | str | None = None
    """As this program wrote it: the checksum of a mask's pixels, or the hash of another file's bytes."""
    found: int | None = None
    """The checksum of a mask's pixels now. None if it cannot be read."""

    @property
    def is_corrected(self) -> bool:
        """Whether a mask is a person's work."""
        return self.found is None or self.found != self.written


@dataclass
class Record:
    """A photograph's identity, its results, and what is needed to measure its mask without it."""

    base: str
    """The path below the folder that its results' names begin with. It never changes."""
    name: str
    """What the table calls it. It follows the photograph's own name."""

    content: str | None = None
    """The hash of the photograph's bytes. None for results that were found in the folder, until it is seen."""
    path: str = ""
    """The hash of its path."""
    root: str = ""
    """The hash of the path of the folder that it was found in."""
    place: str = ""
    """Its path below that folder."""
    signature: str = ""

    files: dict[str, File] = field(default_factory=dict)
    owed: list[str] = field(default_factory=list)
    """The kinds of result that were removed as stale, to be made again when the photograph is at hand."""
    model: str = ""
    failure: dict[str, str] = field(default_factory=dict)
    """A status and a message, if the last attempt failed."""

    shape: list[int] = field(default_factory=list)
    outline: str = ""
    """The FOV's convex hull, as x and y in turn."""
    is_retina: bool | None = None
    mm_per_px: float | None = None
    """As the user gave it."""
    spacing: float | str | None = None
    """As the file states it, or why that cannot be used."""
    stated_eye: str | None = None
    """As a DICOM file states it."""
    listed: dict[str, str] = field(default_factory=dict)
    """Its cells in the last list that named it."""
    signals: dict[str, float] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)
    made_from: dict[str, str] = field(default_factory=dict)
    """The :attr:`masks_state` that ``signals``, ``values`` and the ``thumbnail`` show."""

    @property
    def corrections(self) -> dict[str, int | None]:
        """The checksum of each mask that a person has changed."""
        masks = ((kind, self.files.get(kind)) for kind in MASK_KINDS)
        return {kind: file.found for kind, file in masks if file and file.is_corrected}

    @property
    def masks_digest(self) -> str:
        """The digest for the stamp of what is drawn from the masks as they are now."""
        if "mask" not in self.files:
            return ""
        if not self.files.keys().isdisjoint(ANATOMY_KINDS):
            return digest_of(self.content or "", f"{self.masks_state} {list(self.corrections)}")
        if corrections := self.corrections:
            return digest_of(self.content or "", str(corrections))
        return self.files["mask"].digest

    @property
    def masks_state(self) -> str:
        """Text that changes with any pixel of the masks."""
        anatomy = "".join(f"{kind}={self.files[kind].found} " for kind in ANATOMY_KINDS if kind in self.files)
        return f"{anatomy}{self.files['mask'].found} {self.corrections.get('fov')}"

    @property
    def values_state(self) -> str:
        """Text that changes with the masks, and with the scale that they are measured at."""
        return f"{self.masks_state} {self.mm_per_px}"

    @property
    def is_measured(self) -> bool:
        """Whether ``values`` are those of the masks as they are now, at any scale."""
        return "mask" in self.files and self.made_from.get("values", "").startswith(f"{self.masks_state} ")

    @property
    def frame(self) -> Frame | None:
        """The FOV as it was found in the photograph."""
        if not self.shape:
            return None
        outline = np.array(self.outline.split(), np.float64).reshape(-1, 2)
        return Frame.of_outline(outline, (self.shape[0], self.shape[1]), 64)

    def keep_fov_size(self, values: dict[str, Any], checksum: object) -> None:
        """Keep, of an earlier format's values for the mask with this checksum, the two that tell the FOV's size.

        Version 0.2.0 stored nothing else of the FOV, so they stand in for it until the photograph is seen.
        """
        is_needed = not self.shape and values.get("density_region") == "fov" and values["density"] > 0
        self.values = {name: values[name] for name in ("density", "fov_diameter_px") if is_needed}
        self.made_from |= {"fov size": str(checksum)} if is_needed else {}

    def as_json(self) -> dict[str, Any]:
        files = {kind: vars(file) for kind, file in self.files.items()}
        return {"format_version": FORMAT_VERSION, **vars(self), "files": files}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Record":
        record = cls(**{name: value for name, value in fields.items() if name != "format_version"})
        record.files = {kind: File(**file) for kind, file in fields["files"].items()}
        stale: tuple[str, ...] = ()
        if fields["format_version"] == 1:  # it was measured in another way, so its masks are measured again
            record.signals, stale = {}, ("signals", "values", "thumbnail")
            record.keep_fov_size(record.values, record.made_from.get("values", "").partition(" ")[0])
        elif fields["format_version"] == 2 and "disc" in record.files:  # CRAE, CRVE and the eye may differ now
            stale = ("values", "thumbnail")
        for name in stale:
            record.made_from.pop(name, None)
        return record
