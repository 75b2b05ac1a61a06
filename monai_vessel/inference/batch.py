"""Segment many photographs into a folder."""

from collections.abc import Collection, Iterable, Iterator
from typing import Literal, NamedTuple

from monai_vessel.errors import UnreadableError
from monai_vessel.inference.outputs import Job
from monai_vessel.inference.segmenter import Segmenter


class Outcome(NamedTuple):
    job: Job
    status: Literal["done", "skipped", "failed"]
    cause: str = ""


def segment_all(
    segmenter: Segmenter, jobs: Iterable[Job], kinds: Collection[str] = ("mask",), overwrite: bool = False
) -> Iterator[Outcome]:
    """Do each job that is not up to date. One that fails does not stop the others."""
    for job in jobs:
        try:
            stamp = job.stamp(segmenter.digest)
            if pending := job.pending(kinds, stamp, overwrite):
                result = segmenter(job.source)
                for kind in pending:
                    job.write(kind, getattr(result, kind), stamp)
            yield Outcome(job, "done" if pending else "skipped")
        except UnreadableError as error:
            yield Outcome(job, "failed", error.cause)
        except OSError as error:
            where = "" if error.filename == str(job.source) else f"cannot write to {job.base.parent}: "
            yield Outcome(job, "failed", where + str(error.strerror or error).lower())
