"""The columns of the central retinal artery and vein equivalents (CRAE and CRVE)."""

from functools import partial

from monai_vessel.morphometry.calibre import COEFFICIENTS, COUNTED_AT, FEWEST, equivalent
from monai_vessel.morphometry.columns import LENGTH, Measurement, Quantity, Values, plural_of
from monai_vessel.morphometry.fundus import Fundus, NoValueError
from monai_vessel.structures import VESSEL_CLASSES

NAMES = {"artery": "crae", "vein": "crve"}
_SOURCE = "Knudtson"
_MERGED = 1.2  # the widest artery over the widest vein


def _equivalent(name: str, fundus: Fundus) -> float:
    if len(widths := [trunk.width for trunk in fundus.trunks(name)]) < FEWEST:
        raise NoValueError(f"fewer than {FEWEST} {plural_of(name)} in zone B")
    return equivalent(widths, COEFFICIENTS[name])


def _of_class(name: str, fundus: Fundus) -> Values:
    widths = " ".join(f"{trunk.width:.2f}" for trunk in fundus.trunks(name))
    return {f"{NAMES[name]}_px": _equivalent(name, fundus), f"{NAMES[name]}_widths": widths}


def _ratio(fundus: Fundus) -> Values:
    values: Values = {"avr": _equivalent("artery", fundus) / _equivalent("vein", fundus)}
    if fundus.trunks("artery")[0].width > _MERGED * fundus.trunks("vein")[0].width:
        values["message"] = "an artery is far wider than any vein: two vessels may have merged"
    return values


def _measurement(name: str) -> Measurement:
    column, plural = NAMES[name], plural_of(name)
    definition = (
        f"central retinal {name} equivalent, from the six widest {plural} that pass {COUNTED_AT} dd from the disc's "
        f"centre. The widest and the narrowest are joined as {COEFFICIENTS[name]} √(w₁² + w₂²), until one is left"
    )
    quantities = [
        Quantity(column, definition, LENGTH, _SOURCE, f"{column.upper()}, in FOV diameters"),
        Quantity(f"{column}_widths", f"the widths of those {plural}, in pixels"),
    ]
    return Measurement((name, "disc"), quantities, partial(_of_class, name))


_AVR = Quantity("avr", "arteriolar-to-venular ratio: CRAE / CRVE", (), _SOURCE, "AVR")
MEASUREMENTS = [*map(_measurement, VESSEL_CLASSES), Measurement((*VESSEL_CLASSES, "disc"), [_AVR], _ratio)]
