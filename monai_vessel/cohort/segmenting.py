"""Segment, and measure, many photographs into a results folder."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from monai_vessel.inference.segmenter import Segmenter
from monai_vessel.results.matching import Job
from monai_vessel.results.rows import Row
from monai_vessel.results.study_list import Listed
from monai_vessel.results.summary import Summary, row_of
from monai_vessel.results.update import Model, Prediction, Request, update
from monai_vessel.structures import Mask
from monai_vessel.threads import in_threads


class Outcome(NamedTuple):
    """What became of one photograph."""

    path: Path
    row: Row
    """At least a status and a message."""
    has_written: bool = False
    has_seg: bool = False


def segment_all(
    segmenter: Segmenter, jobs: Iterable[Job], summary: Summary, request: Request, listed: Mapping[Path, Listed]
) -> Iterator[Outcome]:
    """Do each job that is not up to date. One that fails does not stop the others, unless the disk is full.

    Args:
        segmenter: the model.
        jobs: the photographs, with their records.
        summary: the results folder's table and report, which decide whether to measure and to draw.
        request: what else to make.
        listed: the rows of a study's list, by photograph.
    """

    def predict(path: Path, vessels: Mask | None) -> Prediction:
        result = segmenter(path, vessels=vessels)
        return Prediction(result.masks, result.frame, result.probabilities, result.photograph)

    model = Model(segmenter.makers, predict)
    request = replace(request, model=model, table=summary.has_table, report=summary.has_report)

    def do(job: Job) -> Outcome:
        record, has_written = update(
            summary.folder, job.record, job.path, replace(request, listed=listed.get(job.path))
        )
        return Outcome(
            job.path, row_of(record, request.table and bool(record.values)), has_written, "seg" in record.files
        )

    return in_threads(do, jobs)
