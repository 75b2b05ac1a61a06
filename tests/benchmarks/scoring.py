"""The scorer's speed: python -m tests.benchmarks.scoring DRIVE_DIR DRIVE_PROBABILITY_MAPS HRF_DIR"""

import sys
import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import torch
from monai.metrics import ROCAUCMetric
from skimage import morphology

from monai_vessel.data import find_cases
from monai_vessel.evaluation import Tally
from monai_vessel.evaluation.folder import FolderEvaluation
from monai_vessel.evaluation.references import from_public_set
from monai_vessel.formats import read_label, read_mask
from monai_vessel.imaging.thinning import thin
from monai_vessel.metrics import VesselMetric
from tests.benchmarks.timing import side_by_side


def pooled_auc(drive, maps):
    evaluation = FolderEvaluation(maps, from_public_set("drive", drive, maps))
    images = [
        [torch.from_numpy(array)[None, None] for array in (values.astype(np.float32) / 255, truths["vessel"] > 0, fov)]
        for _, truths, fov, values in map(evaluation.read, evaluation.predictions)
    ]

    def ours(repeats=1):
        metric = VesselMetric("auc", width_first=False)
        for image in images * repeats:
            metric(*image)
        return metric.aggregate()["auc"]

    def monais():
        metric = ROCAUCMetric()
        for probability, label, fov in images:
            metric(probability[fov], label[fov].float())
        print(f"  MONAI's AUC: {metric.aggregate():.6f}")

    fast, slow = side_by_side(ours, monais, repeats=1)
    print(f"pooled AUC {ours():.6f}: {fast:.2f} s against {slow:.1f} s ({slow / fast:.0f}x)")
    for repeats in (1, 10):
        tracemalloc.start()
        ours(repeats)
        print(f"  peak memory for {repeats * len(images)} images: {tracemalloc.get_traced_memory()[1] / 1e6:.1f} MB")
        tracemalloc.stop()


def all_scores(hrf):
    case = find_cases(hrf)[0]
    label, fov = read_label(case.label), read_mask(case.fov)
    probability = cv2.GaussianBlur(np.roll(label, 2, 0).astype(np.float32), (0, 0), 3).clip(0, 1)
    masks = label, probability >= 0.5
    scores, reference, own = side_by_side(
        lambda: Tally().add(probability, label, fov),
        lambda: [morphology.thin(mask) for mask in masks],
        lambda: [thin(mask) for mask in masks],
        repeats=3,
    )
    print(f"all scores of {case.image.name}: {scores:.2f} s, {scores / reference:.2f} of skimage's thinning", end="")
    print(f" ({reference:.2f} s); our thinning takes {own:.2f} s")


if __name__ == "__main__":
    pooled_auc(Path(sys.argv[1]), Path(sys.argv[2]))
    all_scores(sys.argv[3])
