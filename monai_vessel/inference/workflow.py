"""What a bundle's ``inference.json`` and ``evaluate.json`` need beyond MONAI's evaluator."""

import logging
from collections.abc import Hashable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from monai.config import KeysCollection
from monai.transforms import MapTransform
from torch import distributed

from monai_vessel.data import for_scoring, gather_cases
from monai_vessel.errors import VesselError, listing, user_error
from monai_vessel.imaging.files import existing_folder
from monai_vessel.imaging.layout import transposed
from monai_vessel.inference.outputs import Job, plan
from monai_vessel.transforms.bridge import Item, source_of, to_array

log = logging.getLogger(__name__)


def photographs_in(dataset_dir: str | None, output_dir: str) -> list[dict[str, str]]:
    """A data list of the photographs in a folder, each with the beginning of its result's path."""
    if dataset_dir is None:
        raise VesselError("Name the folder of photographs with --dataset_dir.")
    return [
        {"image": str(job.source), "output": str(job.base)} for job in plan([existing_folder(dataset_dir)], output_dir)
    ]


def cases_to_score(
    dataset_dir: str | None, data_list: str | None, split: str, part: str, data_set: str | None = None
) -> list[dict[str, str]]:
    """A data list of one part of some labelled photographs; under ``torchrun``, of this process's share of them."""
    items = [case.as_item() for case in for_scoring(gather_cases(dataset_dir, data_list, data_set), split, part)]
    if not distributed.is_initialized():
        return items
    rank, ranks = distributed.get_rank(), distributed.get_world_size()
    if len(items) < ranks:
        raise VesselError(f"There are {ranks} processes for {len(items)} photographs. Start fewer.")
    return items[rank * len(items) // ranks : (rank + 1) * len(items) // ranks]


class SaveImageMaskd(MapTransform):
    """Write masks as ``segment`` does, for items from :func:`photographs_in`. Others, such as a host's, just pass."""

    def __init__(self, keys: KeysCollection, *, overwrite: bool = False) -> None:
        super().__init__(keys)
        self.overwrite = overwrite

    def __call__(self, data: Item) -> dict[Hashable, Any]:
        for key in self.key_iterator(data) if "output" in data else ():
            job = Job(Path(source_of(data[key])), Path(data["output"]))
            if not self.overwrite:
                job.check_replaceable("mask")
            mask = transposed(to_array(data[key]).T[0] > 0)  # in row order, it is written faster
            job.write("mask", mask, job.stamp("inference.json"))
            log.info("wrote %s", job.path("mask"))
        return dict(data)


class SkipUnreadable:
    """A data loader's batches, less those that fail for a cause that the user can mend. These are reported last."""

    def __init__(self, loader: Iterable[Any]) -> None:
        self.loader = loader
        self.failures: list[VesselError] = []

    def __iter__(self) -> Iterator[Any]:
        batches, self.failures = iter(self.loader), []
        with ThreadPoolExecutor(1) as reader:  # the next photograph is prepared while this one is segmented
            ahead = reader.submit(next, batches, None)
            while True:
                current, ahead = ahead, reader.submit(next, batches, None)
                try:
                    if (batch := current.result()) is None:
                        return
                    yield batch
                except RuntimeError as error:
                    if not (cause := user_error(error)):
                        raise
                    self.failures.append(cause)

    def raise_failures(self) -> None:
        if self.failures:
            raise VesselError(f"The other photographs are done, but not these: {listing(self.failures, 1000)}")
