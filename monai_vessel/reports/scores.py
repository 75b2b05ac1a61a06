"""A summary of scores as a table, JSON and CSV."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from monai_vessel.evaluation.anatomy import ANATOMY_TITLES
from monai_vessel.evaluation.summary import Summary
from monai_vessel.evaluation.tally import TITLES
from monai_vessel.formats.files import write_text
from monai_vessel.reports.replacing import Output
from monai_vessel.reports.table import write_table

ALL_TITLES = TITLES | ANATOMY_TITLES


def number(value: float, key: str = "", signed: bool = False) -> str:
    """A score as it is printed: a count or a distance with one decimal, and a fraction with four."""
    decimals = 1 if key == "component_error" or key.endswith("_px") else 4
    return "n/a" if math.isnan(value) else format(value, f"{'+' * signed}.{decimals}f")


def score_rows(scores: Summary, signed: bool = False) -> list[list[str]]:
    """A heading, then each score's name, pooled value and mean, with their intervals."""

    def cell(kind: str, key: str) -> str:
        if key not in scores[kind]:
            return ""
        interval = scores["intervals"].get(kind, {}).get(key)
        ends = f" [{', '.join(number(end, key, signed) for end in interval)}]" if interval else ""
        return number(scores[kind][key], key, signed) + ends

    return [["", "pooled", "mean over images"]] + [
        [ALL_TITLES[key], cell("pooled", key), cell("mean", key)] for key in scores["mean"]
    ]


def notes(summary: Summary) -> list[str]:
    """What a reader should know beside the table."""
    found = []
    if oracle := summary.get("oracle"):
        found += [
            f"Tuned on these labels, the threshold {oracle['threshold']:g} gives a pooled F1 of {oracle['f1']:.4f}."
        ]
    elif "f1" in summary["mean"]:
        found += ["The predictions are binary, so there is no AUC."]
    if any(key.endswith("_presence") and value < 1 for key, value in summary["mean"].items()):
        found += ["A point's distance leaves out the images in which only one side has it. Presence counts those."]
    return found


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) + 3 for column in zip(*rows, strict=True)]
    return ["".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]


def as_text(summary: Summary) -> str:
    """The protocol, the table of scores and any comparison, for a terminal."""
    lines = _aligned([[f"{key}:", str(value)] for key, value in summary["protocol"].items()])
    lines += ["", *_aligned(score_rows(summary)), "", *notes(summary)]
    if comparison := summary.get("comparison"):
        lines += ["", f"Paired difference: these predictions minus {comparison['other']}"]
        lines += _aligned(score_rows(comparison, signed=True))
    return "\n".join(lines)


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_without_nan(entry) for entry in value]
    return None if isinstance(value, float) and math.isnan(value) else value


def json_output(path: Path) -> Output:
    """The file for :func:`write_json`."""
    return Output(path, "evaluate", (b'"format_version"', b'"protocol"'))


def csv_output(path: Path) -> Output:
    """The file for :func:`write_csv`."""
    return Output(path, "evaluate", (b"name", b"cldice", b"component_error", b"region"), is_table=True)


def write_json(path: Path, summary: Summary) -> None:
    """Everything, with null for an undefined score."""
    write_text(path, json.dumps(_without_nan(summary), indent=2) + "\n")


def write_csv(path: Path, summary: Summary, tell: Callable[[str], Any]) -> None:
    """A row for each image. ``tell`` is given the message if an edited table is set aside."""
    rows = (image | {"region": summary["protocol"]["region"]} for image in summary["images"])
    scores = summary["mean"] if "f1" in summary["mean"] else TITLES | summary["mean"]  # the vessels' are always there
    with csv_output(path).replacing(tell) as temporary:
        write_table(temporary, ["name", *scores, "region"], rows)
