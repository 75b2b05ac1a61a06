"""Choose the thresholds of a bundle that meets every camera.

The run's validation photographs are of the cameras that it learned from. DRIVE's training half, the one camera at hand
that the network has not seen, weighs as much as they do together.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monai_vessel import Segmenter
from monai_vessel.data import Case, find_cases, for_scoring, for_training
from monai_vessel.evaluation.pixels import best_threshold, histogram
from monai_vessel.evaluation.topology import Vessels, topology
from monai_vessel.evaluation.widths import width_ratios
from monai_vessel.formats import read_label, read_photograph
from monai_vessel.imaging import Pipeline
from monai_vessel.imaging.fov import diameter_of
from monai_vessel.inference.backends import load_predictor
from monai_vessel.inference.bundle import Bundle
from tools.recipes import RELEASE

THRESHOLDS = (0.3, 0.4, 0.5)
WALLS = (0.44, 0.47, 0.5, 0.53, 0.56)
WIDEST = 1.065  # of the visible width. Observers draw on the wide side, so the widest masks within it agree best


def groups(data: Path, drive: Path) -> list[list[Case]]:
    familiar = for_training(find_cases(data), "all", validation=RELEASE["validation"])[1]
    return [
        familiar,
        [case for part in ("training", "validation") for case in for_scoring(find_cases(drive), part=part)],
    ]


def mean_histogram(segmenter: Segmenter, cases: list[Case]) -> NDArray[Any]:
    shares = []
    for case in cases:
        result = segmenter(case.image)
        counts = histogram(result.probability[result.fov], read_label(str(case.label))[result.fov])
        shares.append(counts / counts.sum())
    return np.mean(shares, axis=0)


def with_best_f1(run: Path, both: list[list[Case]]) -> Pipeline:
    """For a pipeline with a plain threshold."""
    segmenter = Segmenter(run)
    threshold, f1 = best_threshold(np.sum([mean_histogram(segmenter, cases) for cases in both], axis=0))
    print(f"F1 {f1:.4f} at the threshold {threshold:.3f}")
    return replace(segmenter.pipeline, threshold=threshold)


def with_true_widths(run: Path, both: list[list[Case]]) -> Pipeline:
    """The threshold with the best clDice, and the lowest wall that keeps every set's width within ``WIDEST``."""
    bundle = Bundle(run)
    pipeline, backend = replace(bundle.pipeline, wall=0.5), load_predictor(bundle)
    widths: dict[Path, list[list[float]]] = {}
    cldice = np.zeros(len(THRESHOLDS))
    for cases in both:
        for case in cases:
            photograph, label = read_photograph(case.image), Vessels.of(read_label(str(case.label)))
            picture, _, frame = pipeline.prepare(photograph)
            logits, diameter = pipeline.logits(picture.T, *backend), diameter_of(frame.outline)
            masks = (replace(pipeline, threshold=at).decode(logits, frame).masks["vessel"] for at in THRESHOLDS)
            cldice += [topology(Vessels.of(mask), label, frame.fov())["cldice"] / len(cases) / 2 for mask in masks]
            masks = (replace(pipeline, wall=at).decode(logits, frame).masks["vessel"] for at in WALLS)
            own = [float(np.median(width_ratios(mask, photograph, diameter))) for mask in masks]
            widths.setdefault(case.image.parent, []).append(own)
    by_set = np.array([np.median(own, axis=0) for own in widths.values()])
    print(f"clDice at {THRESHOLDS}: {cldice.round(4)}\nEach set's width at {WALLS}:\n{by_set.round(3)}")
    wall = float(np.interp(WIDEST, by_set.max(axis=0)[::-1], WALLS[::-1]))
    return replace(pipeline, threshold=THRESHOLDS[cldice.argmax()], wall=round(wall, 2))
