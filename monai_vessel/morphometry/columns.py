"""How a measurement declares its columns. The table, the report and the manual are made from these declarations."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from monai_vessel.structures import Mask, Masks

LENGTH = ("px", "fov", "mm")
"""The units of a length: pixels, diameters of the field of view, and millimetres."""


class Quantity(NamedTuple):
    """Something that is measured.

    Args:
        name: its column's name, without the unit.
        definition: for the manual.
        units: it has a column for each. Without any, it has one column.
        source: where the definition comes from.
        plot: the title of its distribution in the report, if it has one there.
    """

    name: str
    definition: str
    units: tuple[str, ...] = ()
    source: str = ""
    plot: str = ""

    @property
    def columns(self) -> list[str]:
        """Its column in each unit."""
        return [f"{self.name}_{unit}" for unit in self.units] or [self.name]


class Measurement(NamedTuple):
    """A function of some structures.

    Args:
        needs: the structures. It is left out for a photograph that lacks one.
        quantities: what it gives.
        compute: from the masks and the field of view, if that is known, to values by column.
    """

    needs: tuple[str, ...]
    quantities: Sequence[Quantity]
    compute: Callable[[Masks, Mask | None], dict[str, Any]]


def columns_of(quantities: Sequence[Quantity]) -> tuple[str, ...]:
    """Each quantity's column in its first unit, then each in its second, and so on."""
    return tuple(name for index in range(len(LENGTH)) for each in quantities for name in each.columns[index:][:1])
