"""What a bundle's ``inference.json`` and ``evaluate.json`` need beyond MONAI's evaluator."""

import logging
from collections.abc import Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from monai.config import KeysCollection
from monai.transforms import MapTransform
from numpy.typing import NDArray
from torch import distributed

from monai_vessel.data import for_scoring, gather_cases
from monai_vessel.errors import UnreadableError, VesselError, brief_errors, listing, user_error
from monai_vessel.formats.files import existing_folder
from monai_vessel.formats.stamps import KINDS
from monai_vessel.imaging.layout import row_major
from monai_vessel.imaging.pipeline import channels_of
from monai_vessel.inference.segmenter import Segmenter
from monai_vessel.results.finishing import finish
from monai_vessel.results.folder import ResultsFolder
from monai_vessel.results.inputs import find_photographs
from monai_vessel.results.locating import Surroundings
from monai_vessel.results.matching import Plan, plan
from monai_vessel.results.summary import Summary
from monai_vessel.results.update import Model, Prediction, Request, failure, update
from monai_vessel.structures import VESSEL, Masks
from monai_vessel.transforms.bridge import Item, source_of, to_array
from monai_vessel.transforms.logits import FINDINGS
from monai_vessel.transforms.restore import frame_of

__all__ = ["SaveImageMaskd", "SkipUnreadable", "cases_to_score", "input_masks", "photographs_in"]

log = logging.getLogger(__name__)
_RECIPE = "inference.json"  # a config may be overridden in any way, so its masks are never taken to be current


class _Photographs(list[dict[str, str]]):
    """The data list of a run of ``inference.json``. It writes nothing before :meth:`start`."""

    def __init__(self, dataset_dir: Path, output_dir: str) -> None:
        self.folder = ResultsFolder(output_dir, tell=partial(log.info, "%s"))
        self.inputs = find_photographs([dataset_dir], self.folder)
        self.plan = Plan([], {})
        super().__init__(self._item(source.path, "") for source in self.inputs.sources)

    def _item(self, path: Path, base: str) -> dict[str, str]:
        return {"image": str(path), "output_dir": str(self.folder.path), "base": base}

    def start(self) -> None:
        """Give each photograph its record."""
        self.plan = plan(self.folder, self.inputs, _RECIPE)
        self[:] = [self._item(path, record.base) for path, record in self.plan.jobs]

    def finish(self, failures: list[VesselError]) -> list[VesselError]:
        """Record the photographs that could not be read, rewrite the table, and return every failure."""
        errors = {str(getattr(error, "path", "")): error for error in failures}
        others: list[VesselError] = [UnreadableError(path, cause) for path, cause in self.plan.unreadable.items()]
        for job in self.plan.jobs:
            with self.folder.locked(job.record) as record:
                if error := errors.get(str(job.path)):
                    record.failure = failure(error, job.path)
                    self.folder.save(record)
                elif record.failure:
                    others.append(UnreadableError(job.path, record.failure["message"]))
        finish(Summary(self.folder), Surroundings(self.inputs.sources), self.plan.unreadable.items())
        return failures + others


def photographs_in(dataset_dir: str | None, output_dir: str) -> list[dict[str, str]]:
    """A data list of the photographs in a folder, for :class:`SkipUnreadable` and :class:`SaveImageMaskd`.

    Args:
        dataset_dir: the photographs.
        output_dir: the results folder.
    """
    if dataset_dir is None:
        raise VesselError("Name the folder of photographs with --dataset_dir.")
    return _Photographs(existing_folder(dataset_dir), output_dir)


_segmenter = lru_cache(maxsize=4)(Segmenter)


def input_masks(model: str, photograph: NDArray[np.uint8], angle_of_view: float | None = None) -> Masks:
    """Another bundle's masks of a photograph, for a network that takes them as inputs.

    Args:
        model: that bundle's name or folder. It is loaded once.
        photograph: 8-bit RGB, (rows, columns, 3).
        angle_of_view: in degrees, if it is known.
    """
    return _segmenter(model)(photograph, angle_of_view).masks


def cases_to_score(
    dataset_dir: str | None,
    data_list: str | None,
    split: str,
    part: str,
    data_set: str | None = None,
    structures: Sequence[str] = (VESSEL,),
) -> list[dict[str, Any]]:
    """A data list of one part of some labelled photographs. Under ``torchrun`` it is this process's share of them.

    Args:
        dataset_dir: a folder of labelled photographs.
        data_list: a Decathlon-style list.
        split: which paper's split public sets follow, or ``all``.
        part: ``training``, ``validation`` or ``test``.
        data_set: the public set that ``dataset_dir`` has to hold.
        structures: what is to be scored.
    """
    cases = for_scoring(gather_cases(dataset_dir, data_list, data_set), split, part, structures)
    items = [case.as_item() for case in cases]
    if not distributed.is_initialized():
        return items
    rank, ranks = distributed.get_rank(), distributed.get_world_size()
    if len(items) < ranks:
        raise VesselError(f"There are {ranks} processes for {len(items)} photographs. Start fewer.")
    return items[rank * len(items) // ranks : (rank + 1) * len(items) // ranks]


class SaveImageMaskd(MapTransform):
    """Write masks as ``segment`` does, for items from :func:`photographs_in`. Others, such as a host's, just pass.

    Args:
        keys: results of :class:`~monai_vessel.transforms.DecodeLogitsd`, or vessel masks on their photograph's grid.
        overwrite: whether to replace a corrected mask. It is set aside.
        bundle_root: its last part is the model's name in the table.
    """

    def __init__(self, keys: KeysCollection, *, overwrite: bool = False, bundle_root: str = "a bundle") -> None:
        super().__init__(keys)
        self.overwrite = overwrite
        self.model = Path(bundle_root).resolve().name

    def _save(self, data: Item, key: Hashable) -> None:
        folder = ResultsFolder(data["output_dir"], tell=partial(log.info, "%s"))

        if found := data.get(FINDINGS.format(key)):
            masks = found.masks
        else:
            masks = {VESSEL: row_major(channels_of(to_array(data[key]).T, (VESSEL,))[0].T > 0)}
        prediction = Prediction(masks, frame_of(data["image"]))
        model = Model(dict.fromkeys(masks, (self.model, _RECIPE)), lambda path, vessels: prediction)
        request = Request(model, redo=True, overwrite=self.overwrite)
        if (record := folder.record(data["base"])) is None:
            raise VesselError("SaveImageMaskd needs its data loader to be wrapped in SkipUnreadable.")
        if not (record := update(folder, record, Path(source_of(data[key])), request)[0]).failure:
            for kind in map(KINDS.__getitem__, masks):
                verb = "kept the corrected" if kind in record.corrections else "wrote"
                log.info("%s %s", verb, folder.file(record.base, kind))

    def __call__(self, data: Item) -> dict[Hashable, Any]:
        for key in self.key_iterator(data) if "base" in data else ():
            self._save(data, key)
        return dict(data)


class SkipUnreadable:
    """A data loader's batches, less those that fail. :meth:`raise_failures` ends the run.

    Args:
        loader: over a data set of :func:`photographs_in`, or of any other items.
    """

    def __init__(self, loader: Any) -> None:
        self.loader = loader
        items = getattr(getattr(loader, "dataset", None), "data", None)
        self.photographs = items if isinstance(items, _Photographs) else None
        self.failures: list[VesselError] = []

    def __iter__(self) -> Iterator[Any]:
        if self.photographs is not None:
            self.photographs.start()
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

    @brief_errors()
    def raise_failures(self) -> None:
        """Rewrite the results folder's table, if it has one, and name each photograph that failed."""
        failures = self.failures if self.photographs is None else self.photographs.finish(self.failures)
        if failures:
            raise VesselError(f"The other photographs are done, but not these: {listing(failures, 1000)}")
