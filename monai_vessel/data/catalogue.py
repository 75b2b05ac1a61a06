"""The public data sets, as ``datasets.yaml`` declares them."""

from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files

import yaml

from monai_vessel.errors import VesselError


@dataclass(frozen=True)
class PublicSet:
    """Where a set comes from, how its files are named, and how the papers split it.

    Args:
        title: its usual name.
        site: where to get it.
        image: a regular expression for the end of a photograph's path, without the file's ending.
        label: the same for the first observer's labels.
        second_label: the same for the second observer's.
        fov: the same for the masks of the field of view.
        archives: the ``url`` and the ``sha256`` of each archive that may be downloaded.
        splits: for each paper, the identifiers of each part.
        instructions: how to get it, if it cannot be downloaded.
        no_labels: advice for a copy that lacks labels.
    """

    title: str
    site: str
    image: str
    label: str
    second_label: str | None = None
    fov: str | None = None
    archives: list[dict[str, str]] = field(default_factory=list)
    splits: dict[str, dict[str, str]] = field(default_factory=dict)
    instructions: str = ""
    no_labels: str = ""


@cache
def public_sets() -> dict[str, PublicSet]:
    """Every known set, by its short name."""
    declared = yaml.safe_load(files("monai_vessel.data").joinpath("datasets.yaml").read_text(encoding="utf-8"))
    return {name: PublicSet(**fields) for name, fields in declared.items()}


def public_set(name: str) -> PublicSet:
    """One public set.

    Args:
        name: its short name or its title, in any letter case.
    """
    for short, known in public_sets().items():
        if name.lower() in (short, known.title.lower()):
            return known
    raise VesselError(f"There is no data set '{name}'. Known: {', '.join(public_sets())}.")
