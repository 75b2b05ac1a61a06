"""Fine-tuning on few labels: python -m tests.benchmarks.fine_tuning validation|test DRIVE STARE [NAME=VALUE...]

`validation` cross-validates on DRIVE's training half and STARE's first ten. `test` is for frozen defaults.
"""

import json
import logging
import sys
from ast import literal_eval
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from monai_vessel import Segmenter
from monai_vessel.data import find_cases, for_scoring
from monai_vessel.evaluation.pixels import best_threshold, histogram
from monai_vessel.evaluation.topology import Vessels, topology
from monai_vessel.formats import read_label
from tests.helpers import ROOT, dice, run_bundle, shrunk_bundle


def scores(model, cases):
    """The mean F1 and clDice."""
    segmenter, rows = Segmenter(model), []
    for case in cases:
        seen = segmenter(case.image)
        label = read_label(case.label) & seen.fov
        rows.append((dice(seen.mask, label), topology(Vessels.of(seen.mask), Vessels.of(label), seen.fov)["cldice"]))
    return np.mean(rows, axis=0)


def with_best_threshold(cases, root):
    """The shipped weights, with the threshold that all the labels choose."""
    segmenter = Segmenter()
    seen = ((segmenter(case.image), read_label(case.label)) for case in cases)
    counts = sum(histogram(result.probability[result.fov], label[result.fov]) for result, label in seen)
    return shrunk_bundle("general", root, wall=best_threshold(counts)[0])


def fine_tuned(cases, folder, settings):
    items = [{"image": str(case.image), "label": str(case.label)} for case in cases]
    (folder / "labels.json").write_text(json.dumps({"training": items}))
    general, places = ROOT / "bundles" / "general", {"data_list": folder / "labels.json", "output_dir": folder / "runs"}
    run_bundle("training", general, bundle_root=general, logging_file=False, **places, **settings)
    return next((folder / "runs").iterdir())


def folds(folder, part):
    """Each number of labels, with the labelled photographs and the scored ones."""
    cases = sorted(for_scoring(find_cases(folder), "all"), key=lambda case: case.id)
    pool, test = (cases[20:], cases[:20]) if len(cases) == 40 else (cases[:10], cases[10:])  # DRIVE trains on 21 to 40
    if part == "test":
        return [(8, pool[:8], test)]
    return [(count, order[:count], order[count:]) for count in (4, 8) for order in (pool, pool[::-1])]


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    settings = {name: literal_eval(value) for name, value in (pair.split("=") for pair in sys.argv[2:] if "=" in pair)}
    for folder in (argument for argument in sys.argv[2:] if "=" not in argument):
        for count, labelled, scored in folds(folder, sys.argv[1]):
            with TemporaryDirectory() as scratch:
                run = fine_tuned(labelled, Path(scratch), settings)
                models = ("general", with_best_threshold(labelled, Path(scratch, "moved")), run)
                cells = ("{:.4f}, {:.4f}".format(*scores(model, scored)) for model in models)
                epoch = json.loads((run / "run.json").read_text())["best"]["epoch"]
                print(f"| {Path(folder).name} | {count} | {' | '.join(cells)} | {epoch} |", flush=True)
