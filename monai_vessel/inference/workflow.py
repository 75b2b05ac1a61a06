"""What a bundle's ``inference.json`` and ``evaluate.json`` need beyond MONAI's evaluator."""

import logging
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path
from typing import Any

from monai.config import KeysCollection
from monai.transforms import MapTransform

from monai_vessel.data import for_scoring, gather_cases
from monai_vessel.errors import VesselError, listing, user_error
from monai_vessel.imaging.files import existing_folder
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


def cases_to_score(dataset_dir: str | None, data_list: str | None, split: str, part: str) -> list[dict[str, str]]:
    """A data list of one part of some labelled photographs."""
    return [case.as_item() for case in for_scoring(gather_cases(dataset_dir, data_list), split, part)]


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
            job.write("mask", to_array(data[key])[..., 0] > 0, job.stamp("inference.json"))
            log.info("wrote %s", job.path("mask"))
        return dict(data)


class SkipUnreadable:
    """A data loader's batches, less those that fail for a cause that the user can mend. These are reported last."""

    def __init__(self, loader: Iterable[Any]) -> None:
        self.loader = loader
        self.failures: list[VesselError] = []

    def __iter__(self) -> Iterator[Any]:
        batches, self.failures = iter(self.loader), []
        while True:
            try:
                yield next(batches)
            except StopIteration:
                return
            except RuntimeError as error:
                if not (cause := user_error(error)):
                    raise
                self.failures.append(cause)

    def raise_failures(self) -> None:
        if self.failures:
            raise VesselError(f"The other photographs are done, but not these: {listing(self.failures, 1000)}")
