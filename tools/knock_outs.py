"""What a bundle loses without each mechanism, as a table: ``python -m tools.knock_outs NAME DATA``.

``DATA`` holds the validation photographs of the bundles that learned from the openly licensed sets.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from monai_vessel.data import find_cases, for_training
from monai_vessel.formats import read_label, read_photograph
from monai_vessel.inference.bundle import Bundle
from monai_vessel.inference.inferer import pixels_at_once, torch_predictor
from monai_vessel.networks.running import place
from tools import mechanisms
from tools.recipes import RELEASE

CPU = torch.device("cpu")


def _dice(first: list[NDArray[np.bool_]], second: list[NDArray[np.bool_]]) -> str:
    scores = [2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in zip(first, second, strict=True)]
    return f"{np.mean(scores):.4f}".removeprefix("0")


def _numbers(values: list[float]) -> str:
    return ", ".join(f"{value:.3f}".removeprefix("0") for value in values)


def table(name: str, data: Path) -> str:
    """For each mechanism: a sign of its use, the F1 without it, and the Dice between the masks with and without it."""
    bundle, cases = Bundle(name), for_training(find_cases(data), "all", validation=RELEASE["validation"])[1]
    pipeline, network = bundle.pipeline, place(bundle.network(), CPU)
    pairs = [(read_photograph(case.image), read_label(str(case.label))) for case in cases]
    labels, prepared = [label for _, label in pairs], [pipeline.prepare(photograph) for photograph, _ in pairs]
    tiles, marks = map(torch.cat, zip(*(mechanisms.real_tiles(pipeline, *pair, 8) for pair in pairs), strict=True))

    def masks() -> list[NDArray[np.bool_]]:
        found = []
        for picture, _, frame in prepared:
            logits = pipeline.logits(np.atleast_3d(picture).T, torch_predictor(network, CPU), pixels_at_once(CPU))
            found.append(frame.restore(np.ascontiguousarray(1 / (1 + np.exp(-logits[0].T)))) >= pipeline.threshold)
        return found

    def spread(gate: str) -> str:
        spreads = mechanisms.spreads(network, gate, tiles)
        return f"varies by {_numbers([float(np.mean(spreads))])} (least {_numbers([min(spreads)])})"

    signs: dict[str, Callable[[], Any]] = {
        "SGA": lambda: "selects {:.0%} of the pixels, {:.0%} of them vessel".format(
            *mechanisms.selection(network, tiles, marks)
        ),
        "attention": lambda: f"entropy {_numbers(mechanisms.entropies(network, tiles))}",
    }
    whole = masks()
    lines = [f"| `{name}` without | In use | F1 | Dice with the whole network |", "|---|---|---|---|"]
    lines.append(f"| (nothing) | | {_dice(whole, labels)} | |")
    for mechanism in mechanisms.knock_outs(network):
        sign = signs[mechanism]() if mechanism in signs else spread(mechanism)
        with mechanisms.knocked_out(network, mechanism, tiles):
            reduced = masks()
        lines.append(f"| {mechanism} | {sign} | {_dice(reduced, labels)} | {_dice(reduced, whole)} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(table(sys.argv[1], Path(sys.argv[2])))
