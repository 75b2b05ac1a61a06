"""Write docs/results.md and the six benchmark cards: ``python -m tools.write_results DRIVE STARE CHASE_DB1 WORK``.

Every figure of ours comes from the ``monai-vessel`` command. What is finished in ``WORK`` is not done again.
"""

import json
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from monai_vessel.data import find_cases, for_scoring, public_set
from monai_vessel.inference.bundle import Bundle
from tools.recipes import ABLATION_STEPS, NATIVE_DIAMETERS, PAPERS, TERMS

ROOT = Path(__file__).parents[1]


def command(*arguments: object) -> str:
    return subprocess.check_output([sys.executable, "-m", "monai_vessel", *map(str, arguments)], text=True)


@dataclass
class Experiments:
    folders: dict[str, Path]
    work: Path

    def scores(self, model: str, data_set: str, split: str, whole_image: bool = False) -> dict[str, Any]:
        """A model's scores on a split's test part, from the bare photographs. The model may be ``observer``."""
        cases, output = (
            for_scoring(find_cases(self.folders[data_set]), split),
            self.work / model / f"{data_set}_{split}",
        )
        if model == "observer":
            output.mkdir(parents=True, exist_ok=True)
            for label in (Path(str(case.second_label)) for case in cases):
                name = label.name.replace("_2ndHO", "").replace(".vk", "")
                (output / name).write_bytes(label.read_bytes())
        else:
            command("segment", *(case.image for case in cases), "-o", output, "--model", model, "--probability")
        against = ["--dataset", data_set, "--dataset-dir", self.folders[data_set], "--split", split]
        file = output.with_suffix(".json")
        command("evaluate", output, *against, "--json", file, *["--whole-image"] * whole_image)
        return dict(json.loads(file.read_bytes()))

    def ablation(self, table: str, steps: int) -> str:
        options = ["--dataset-dir", self.folders["drive"], "-o", self.work / "ablations", "--steps", steps]
        return command("ablate", table, *options).strip()


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}".removeprefix("0")


def cells(summary: dict[str, Any]) -> str:
    """F1 with its interval, Se, Sp, Acc and ROC AUC."""
    first, *others = (figure(summary["pooled"].get(key)) for key in ("f1", "se", "sp", "acc", "auc"))
    low, high = (f"{end:.3f}".removeprefix("0") for end in summary["intervals"]["pooled"]["f1"])
    return " | ".join([f"{first} [{low}, {high}]", *others])


if __name__ == "__main__":
    *folders, work = map(Path, sys.argv[1:])
    experiments = Experiments(dict(zip(NATIVE_DIAMETERS, folders, strict=True)), work)
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ROOT / "tools" / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"figure": figure, "cells": cells}
    templates.globals |= {"scores": cache(experiments.scores), "ablation": experiments.ablation}
    templates.globals |= {"ablation_steps": ABLATION_STEPS}
    templates.globals |= {"papers": PAPERS, "sets": {name: public_set(name) for name in NATIVE_DIAMETERS}}
    for paper in PAPERS:
        for data_set, terms in TERMS.items():
            bundle = Bundle(f"{paper}_{data_set}")
            card = templates.get_template("card.md").render(bundle=bundle, paper=paper, data=data_set, terms=terms)
            (bundle.root / "docs" / "README.md").write_text(card, "utf-8")
    (ROOT / "docs" / "results.md").write_text(templates.get_template("results.md").render(), "utf-8")
