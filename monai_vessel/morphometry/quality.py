"""Say when a photograph is too poor for its measurements to be trusted, or shows no retina."""

import math
from typing import NamedTuple

from monai_vessel.morphometry.columns import Quantity, Values

_LEAST_DENSITY = 0.008
_LEAST_LENGTH = 6.5  # diameters of the FOV


class Flag(NamedTuple):
    """A fault, and the signal that shows it.

    Args:
        name: what the table's ``message`` calls it.
        signal: the column, and how it is measured.
        limit: the value at which the flag is raised.
        steepness: how fast ``quality`` falls around the limit. It is negative if high values are the bad ones.
    """

    name: str
    signal: Quantity
    limit: float
    steepness: float

    def score(self, values: Values) -> float:
        """From 0 to 1, and a half at the limit."""
        return float(1 / (1 + (self.limit / max(values[self.signal.name], 1e-6)) ** self.steepness))


_HAZE = "washed out by haze"
FLAGS = [
    Flag("dark", Quantity("brightness", "the median of the green channel, as a share of white"), 0.075, 4),
    Flag(_HAZE, Quantity("vessel_contrast", "the strength of the clearest dark lines, in log(green)"), 0.035, 4),
    Flag("blurred", Quantity("sharpness", "their curvature at a fine scale, over that at twice the scale"), 0.42, 24),
    Flag("flare", Quantity("flare", "how much bluer the palest parts are than the usual ones: blue / red"), 0.25, -4),
    Flag("obscured", Quantity("visibility", "how far dark lines outweigh other detail, over 12 x 12 tiles"), 0.27, 4),
]
"""What makes ``quality``. None of them depends on a model."""
SHADOW = Flag(
    "shadow over the disc", Quantity("disc_light", "the median of green in zone B, over `brightness`"), 0.75, 1
)
SIGNALS = tuple(flag.signal.name for flag in (*FLAGS, SHADOW))
QUANTITIES = [
    *(flag.signal for flag in (*FLAGS, SHADOW)),
    Quantity("quality", "from 0 to 1, from the photograph alone. Each of its faults halves it", plot="Quality"),
]


def has_vessels(density: float) -> bool:
    """Whether enough of a FOV is vessel for there to be anything to measure."""
    return bool(density >= _LEAST_DENSITY)


def _faults(values: Values) -> list[str]:
    faults = [flag.name for flag in (*FLAGS, SHADOW) if flag.score(values) < 0.5]
    if "blurred" in faults:  # blur lowers the contrast too
        faults = [fault for fault in faults if fault != _HAZE]
    return faults


def verdict(values: Values | None, is_retina: bool = True) -> Values:
    """A ``status`` and a ``message`` for a segmentation and, if it shows a retina, its values and its ``quality``.

    Args:
        values: its measurements, its signals, and any ``message`` so far. None if it was not measured.
        is_retina: whether the picture passed :func:`~monai_vessel.imaging.retina.can_be_retina`.
    """
    if not is_retina:
        return {"status": "no retina", "message": "no retina found: what is marked in it does not look like vessels"}
    if values is None:
        return {"status": "ok", "message": ""}
    if values["density_region"] == "fov" and not has_vessels(values["density"]):
        return {"status": "no retina", "message": "no retina found: there are no vessels to measure"}
    if values["density_region"] == "fov" and values.keys() >= set(SIGNALS):
        flags = _faults(values)
        values = values | {"quality": round(math.prod(flag.score(values) for flag in FLAGS), 4)}
    else:
        flags = ["not checked: run `segment` on its photograph again"]
    flags += ["few vessels"] * (values["length_fov"] < _LEAST_LENGTH)
    flags += ["no disc found"] * math.isnan(values.get("disc_diameter_px", 0))
    message = ", ".join(filter(None, [*flags, values.get("message")]))
    return values | {"status": "flagged" if message else "ok", "message": message}
