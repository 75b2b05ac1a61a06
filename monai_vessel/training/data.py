"""What a training config learns from."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from monai_vessel.data import Case, for_training, gather_cases, write_synthetic_set

_DEMO_PHOTOGRAPHS = 10


class TrainingData:
    """The training and validation lists of a folder, of a data list or, given neither, of a synthetic demo.

    Nothing is read before a list is asked for, so a host may put its own lists in their place. The arguments are those
    of :func:`~monai_vessel.data.gather_cases` and :func:`~monai_vessel.data.for_training`.
    """

    def __init__(
        self,
        dataset_dir: str | None,
        data_list: str | None,
        split: str,
        validation: float | Sequence[str],
        seed: int,
        data_set: str | None = None,
    ) -> None:
        self.dataset_dir = dataset_dir
        self.data_list = data_list
        self.split = split
        self.held_out = validation
        self.seed = seed
        self.data_set = data_set

    @cached_property
    def _parts(self) -> tuple[list[Case], list[Case]]:
        folder: str | Path | None = self.dataset_dir
        if folder is None and self.data_list is None and self.data_set is None:
            self._scratch = TemporaryDirectory(prefix="monai_vessel_demo_")  # lasts as long as this object
            folder = write_synthetic_set(self._scratch.name, _DEMO_PHOTOGRAPHS, self.seed)
        return for_training(
            gather_cases(folder, self.data_list, self.data_set), self.split, validation=self.held_out, seed=self.seed
        )

    @property
    def training(self) -> list[dict[str, str]]:
        return [case.as_item() for case in self._parts[0]]

    @property
    def validation(self) -> list[dict[str, str]]:
        return [case.as_item() for case in self._parts[1]]
