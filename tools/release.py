"""Make a finished run a shipped bundle's model: ``python -m tools.release NAME RUN [DATA DRIVE]``.

A benchmark bundle keeps the threshold of its run. The others meet every camera, and observers draw vessels differently,
so theirs is chosen on more than the run's validation photographs, which ``DATA`` holds. DRIVE's training half, the one
camera at hand that the network has not seen, weighs as much as they do together.
"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monai_vessel import Segmenter
from monai_vessel.data import Case, find_cases, for_scoring, for_training
from monai_vessel.evaluation.pixels import best_threshold, histogram
from monai_vessel.formats import read_label
from monai_vessel.inference.bundle import DEFAULT_MODEL, Bundle
from monai_vessel.inference.export import export_onnx
from tools.recipes import BUNDLES, RELEASE


def mean_histogram(segmenter: Segmenter, cases: list[Case]) -> NDArray[Any]:
    shares = []
    for case in cases:
        result = segmenter(case.image)
        counts = histogram(result.probability[result.fov], read_label(str(case.label))[result.fov])
        shares.append(counts / counts.sum())
    return np.mean(shares, axis=0)


def pooled_threshold(segmenter: Segmenter, data: Path, drive: Path) -> float:
    familiar = for_training(find_cases(data), "all", validation=RELEASE["validation"])[1]
    unfamiliar = [case for part in ("training", "validation") for case in for_scoring(find_cases(drive), part=part)]
    threshold, f1 = best_threshold(mean_histogram(segmenter, familiar) + mean_histogram(segmenter, unfamiliar))
    print(f"{len(familiar)} + {len(unfamiliar)} photographs: F1 {f1:.4f} at the threshold {threshold:.3f}")
    return threshold


if __name__ == "__main__":
    name, (run, *folders) = sys.argv[1], map(Path, sys.argv[2:])
    root, pipeline = Bundle(name).root, Bundle(run).pipeline
    if BUNDLES[name]["data_set"] is None:
        pipeline = replace(pipeline, threshold=pooled_threshold(Segmenter(run), *folders))
    (root / "models" / "model.pt").write_bytes((run / "models" / "model.pt").read_bytes())
    (root / "configs" / "pipeline.json").write_text(pipeline.to_json())
    if name == DEFAULT_MODEL:
        (root / "models" / "model.onnx").write_bytes(export_onnx(Bundle(root)))
