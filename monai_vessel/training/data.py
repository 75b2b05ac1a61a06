"""What a training config learns from."""

import sys
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from monai_vessel.data import Case, for_training, gather_cases, write_synthetic_set
from monai_vessel.structures import VESSEL

_DEMO_PHOTOGRAPHS = 10


def worker_start_method(workers: int) -> str | None:
    """How a loader starts its workers. On Linux they are forked, since Python's default imports MONAI in each epoch.

    Args:
        workers: how many there are.
    """
    return "fork" if workers and sys.platform == "linux" else None


class TrainingData:
    """The training and validation lists of a folder, of a data list or, given neither, of a synthetic demo.

    Nothing is read before a list is asked for, so a host may put its own lists in their place.

    Args:
        dataset_dir: a folder of labelled photographs.
        data_list: a Decathlon-style list.
        split: which paper's split public sets follow, or ``all``.
        validation: the identifiers to validate on, or the share to draw where the data declares no validation part.
        seed: for that draw, and for the demo.
        data_set: the public set that ``dataset_dir`` has to hold.
        train_on_all: whether to learn from the validation photographs too, once the recipe is settled.
        validate_on_all: whether validation, which chooses the threshold, takes the training photographs too.
        structures: what is to be learned. Photographs that have no label of any of these are left out.
    """

    def __init__(
        self,
        dataset_dir: str | None,
        data_list: str | None,
        split: str,
        validation: float | Sequence[str],
        seed: int,
        data_set: str | None = None,
        train_on_all: bool = False,
        validate_on_all: bool = False,
        structures: Sequence[str] = (VESSEL,),
    ) -> None:
        self.dataset_dir = dataset_dir
        self.data_list = data_list
        self.split = split
        self.held_out = validation
        self.seed = seed
        self.data_set = data_set
        self.train_on_all = train_on_all
        self.validate_on_all = validate_on_all
        self.structures = structures

    @cached_property
    def _parts(self) -> tuple[list[Case], list[Case]]:
        folder: str | Path | None = self.dataset_dir
        if folder is None and self.data_list is None and self.data_set is None:
            self._scratch = TemporaryDirectory(prefix="monai_vessel_demo_")  # lasts as long as this object
            folder = write_synthetic_set(self._scratch.name, _DEMO_PHOTOGRAPHS, self.seed, structures=self.structures)
        cases = gather_cases(folder, self.data_list, self.data_set)
        training, validation = for_training(
            cases, self.split, validation=self.held_out, seed=self.seed, structures=self.structures
        )
        both = training + validation
        return both if self.train_on_all else training, both if self.validate_on_all else validation

    @property
    def training(self) -> list[dict[str, Any]]:
        """The data list to learn from."""
        return [case.as_item() for case in self._parts[0]]

    @property
    def validation(self) -> list[dict[str, Any]]:
        """The data list that chooses the weights and the thresholds."""
        return [case.as_item() for case in self._parts[1]]
