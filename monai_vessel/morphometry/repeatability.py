"""How well each column repeats. ``tests.benchmarks.repeatability`` measures the figures in the file beside this."""

import json
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

FILE = Path(__file__).with_suffix(".json")
LEAST_ICC = 0.75
"""From which Koo and Li 2016 call reliability good."""
MOST_CHANGE = 0.05


class Repeatability(NamedTuple):
    """One column's figures.

    Args:
        icc: ICC(1,1) over repeat photographs.
        cv: the within-eye coefficient of variation there.
        resized: the median change between one photograph at 1,000 and at 3,000 pixels, as a share.
    """

    icc: float
    cv: float
    resized: float

    @property
    def repeats(self) -> bool:
        """Whether one photograph's value can stand for its eye."""
        return self.icc >= LEAST_ICC and self.resized <= MOST_CHANGE


@cache
def _figures() -> dict[str, list[float]]:
    return dict(json.loads(FILE.read_bytes()))


def repeatability_of(column: str) -> Repeatability | None:
    """A column's figures, if it is a measurement. With one camera, millimetres and FOVs repeat as pixels do."""
    figures = _figures().get(re.sub("_(mm|fov)$", "_px", column))
    return Repeatability(*figures) if figures else None
