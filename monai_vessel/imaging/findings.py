"""What a network has found in a photograph."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monai_vessel.structures import VESSEL_CLASSES, Mask, implied_by

Probability = NDArray[np.float32]


def _larger(first: Callable[[], Probability], second: Callable[[], Probability]) -> Probability:
    return np.maximum(first(), second())


class Probabilities(Mapping[str, Probability]):
    """Maps by structure, each made when it is first asked for: on a large photograph, one costs more than its mask.

    Without a map of their own, the vessels have the larger of the arteries' and the veins'.
    """

    def __init__(self, makers: Mapping[str, Callable[[], Probability]]) -> None:
        self.makers = {
            name: makers.get(name) or partial(_larger, *(makers[part] for part in VESSEL_CLASSES))
            for name in implied_by(makers)
        }
        self._made: dict[str, Probability] = {}

    def __getitem__(self, name: str) -> Probability:
        if name not in self._made:
            self._made[name] = self.makers[name]()
        return self._made[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.makers)

    def __len__(self) -> int:
        return len(self.makers)


class Findings(NamedTuple):
    """What a network has found, by structure, as (rows, columns) arrays on the photograph's grid.

    Args:
        masks: the pixels of each structure. A point's mask is a dot, and is empty if the point was not found.
        probabilities: from 0 to 1, and 0 outside the field of view.
    """

    masks: dict[str, Mask]
    probabilities: Probabilities
