"""Read an ablation table, and print its results."""

import statistics
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from monai_vessel.errors import VesselError


@dataclass(frozen=True)
class Row:
    """One variant of the network, with the F1 that the paper gives for it."""

    name: str
    network: dict[str, Any] = field(default_factory=dict)
    """Arguments of the bundle's network."""
    seeds: list[int] = field(default_factory=lambda: [0])
    paper: float | None = None


@dataclass(frozen=True)
class Table:
    """The variants of one bundle's network that are compared."""

    title: str
    bundle: str
    rows: list[Row]
    network: dict[str, Any] = field(default_factory=dict)
    """Arguments for every row that does not set them."""


def shipped_tables() -> dict[str, Path]:
    """The files of the papers' tables, by name."""
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"))}


def load_table(name: str) -> Table:
    """A shipped table by its name, or a YAML file."""
    path = shipped_tables().get(name, Path(name).expanduser())
    if not path.is_file():
        raise VesselError(f"There is no table '{name}'. Give a YAML file, or one of: {', '.join(shipped_tables())}.")
    try:
        fields = yaml.safe_load(path.read_bytes())
        rows = [Row(**row) for row in fields["rows"]]
        if not rows or not all(
            row.seeds and isinstance(row.seeds, list) and dict(row.network) == row.network for row in rows
        ):
            raise TypeError("it needs rows, whose `seeds` are a list and whose `network` is a mapping")
        return Table(**{"title": path.stem} | fields | {"rows": rows})
    except (yaml.YAMLError, TypeError, KeyError, ValueError) as error:
        raise VesselError(f"{path} is not an ablation table: {error}") from error


def as_markdown(table: Table, scores: list[list[float]]) -> str:
    """Each row's mean F1, the range over its seeds, and its gain on the first row beside the paper's."""
    lines = ["| Network | F1 | Range over seeds | Gain | The paper's gain |", "|---|---|---|---|---|"]
    first, baseline = table.rows[0], statistics.mean(scores[0])
    for row, own in zip(table.rows, scores, strict=True):
        mean, spread = statistics.mean(own), f"{min(own):.4f} to {max(own):.4f}" if len(own) > 1 else ""
        gain = "" if row is first else f"{mean - baseline:+.4f}"
        claimed = f"{row.paper - first.paper:+.4f}" if gain and row.paper and first.paper else ""
        lines.append(f"| {row.name} | {mean:.4f} | {spread} | {gain} | {claimed} |")
    return "\n".join(lines)
