"""How a measurement declares its columns. The table, the report and the manual are made from these declarations."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from monai_vessel.morphometry.fundus import Fundus
from monai_vessel.structures import STRUCTURES

UNITS = {
    "px": "pixels of the photograph",
    "fov": "diameters of the field of view",
    "mm": "millimetres",
    "dd": "disc diameters",
    "deg": "degrees",
}
LENGTH = ("px", "fov", "mm", "dd")
Values = dict[str, Any]
"""Values by column."""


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
        needs: the structures. It is left out for a photograph that lacks a mask of one.
        quantities: what it gives.
        compute: gives their values, with lengths in pixels, and any doubt as ``message``. Without values it raises
            :class:`~monai_vessel.morphometry.fundus.NoValueError`.
    """

    needs: tuple[str, ...]
    quantities: Sequence[Quantity]
    compute: Callable[[Fundus], Values]


def plural_of(name: str) -> str:
    """What definitions call a structure of lines: ``artery`` gives ``arteries``."""
    return STRUCTURES[name].title.removeprefix("Retinal ")


def converted(values: Values, quantities: Sequence[Quantity], unit: str, per_pixel: float) -> Values:
    """The columns in one unit, from the values in pixels. A name that ends in ``_per`` is of an inverse length."""
    return {
        f"{each.name}_{unit}": values[f"{each.name}_px"] * per_pixel ** (-1 if each.name.endswith("_per") else 1)
        for each in quantities
        if unit in each.units and f"{each.name}_px" in values
    }
