"""Segment, and measure, many photographs into a folder."""

import errno
import json
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from monai_vessel.cohort.sharing import in_threads
from monai_vessel.errors import UnreadableError, VesselError
from monai_vessel.imaging import read_label, read_photograph
from monai_vessel.imaging.decode import named_errors
from monai_vessel.imaging.files import content_hash, write_text
from monai_vessel.imaging.medical import dicom_header, dicom_spacing
from monai_vessel.inference.outputs import Job, Stamp
from monai_vessel.inference.segmenter import Segmenter

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG)


class Outcome(NamedTuple):
    job: Job
    status: Literal["done", "skipped", "failed"]
    row: dict[str, Any]
    """Its row of the table: the file, a status and a message, and the measurements if they were asked for."""


@dataclass(frozen=True)
class Batch:
    """What to make of each photograph.

    Args:
        segmenter: the model.
        kinds: the files to write, of :data:`~monai_vessel.inference.outputs.ENDINGS`. Only DICOM gets a ``seg``.
        overwrite: whether to redo what is up to date, and to replace files in the way.
        measure: whether to fill the rows.
        mm_per_px: replaces any spacing in the files.
    """

    segmenter: Segmenter
    kinds: Collection[str] = ("mask",)
    overwrite: bool = False
    measure: bool = False
    mm_per_px: float | None = None

    def run(self, jobs: Iterable[Job]) -> Iterator[Outcome]:
        """Do each job that is not up to date. One that fails does not stop the others, unless the disk is full."""
        return in_threads(self._attempt, jobs)

    def _attempt(self, job: Job) -> Outcome:
        try:
            with named_errors(job.source):
                return self._do(job)
        except UnreadableError as error:
            cause = error.cause
        except MemoryError:
            cause = "there is not enough memory for it"
        except OSError as error:
            cause = str(error.strerror or error).lower()
            if error.errno in _NO_ROOM:
                raise VesselError(f"Cannot write to {job.base.parent}: {cause}. Finished files are kept.") from error
            cause = cause if error.filename == str(job.source) else f"cannot write to {job.base.parent}: {cause}"
        status = "no retina" if cause.startswith("no retina") else "failed"
        return Outcome(job, "failed", {"file": job.name, "status": status, "message": cause})

    def _do(self, job: Job) -> Outcome:
        stamp, result = job.stamp(self.segmenter.digest), cache(partial(self.segmenter, job.source))
        kinds = [kind for kind in self.kinds if kind != "seg" or dicom_header(job.source)]
        for kind in (pending := job.pending(kinds, stamp, self.overwrite)):
            if kind == "seg":
                job.write_seg(result().mask, stamp, self.segmenter.bundle.name, self.segmenter.digest)
            else:
                job.write(kind, getattr(result(), kind), stamp)
        row = self._measured(job, stamp, result, "mask" in pending) if self.measure else {"status": "ok"}
        return Outcome(job, "done" if pending else "skipped", {"file": job.name} | row)

    def _measured(self, job: Job, stamp: Stamp, result: Any, is_fresh: bool) -> dict[str, Any]:
        """The row of the mask as it is on disk, corrections included. It is kept, for a run that goes on later."""
        from monai_vessel.cohort.rows import rounded
        from monai_vessel.morphometry.quality import assess

        key = [stamp.digest, content_hash(job.path("mask")), self.mm_per_px]
        kept = Path(job.base.parent, ".measurements", f"{job.base.name}.json")
        with suppress(OSError, ValueError, KeyError):
            if (stored := json.loads(kept.read_bytes()))["key"] == key and not self.overwrite:
                return dict(stored["row"])
        if is_fresh:
            photograph, mask, fov = result().photograph, result().mask, result().fov
        else:  # the network need not run
            photograph, mask = read_photograph(job.source), read_label(job.path("mask"))
            fov = self.segmenter.pipeline.prepare(photograph).frame.fov()
        row = assess(photograph, mask, fov, self.mm_per_px or dicom_spacing(job.source))
        row = rounded(row) | {"model": self.segmenter.bundle.name}
        write_text(kept, json.dumps({"key": key, "row": row}))
        return row
