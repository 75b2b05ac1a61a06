"""The FOV finder against published masks: python -m tests.benchmarks.fov PHOTOGRAPHS MASKS"""

import sys
from pathlib import Path

import numpy as np

from monai_vessel.data.cases import index_folder, match
from monai_vessel.formats import read_mask, read_photograph
from monai_vessel.imaging import find_fov
from tests.helpers import iou

if __name__ == "__main__":
    photographs, masks = (index_folder(Path(folder)) for folder in sys.argv[1:])
    scores = {
        name: iou(find_fov(read_photograph(photographs[name][0])), read_mask(mask))
        for name, mask in match(photographs, masks).items()
    }
    worst = min(scores, key=scores.get)
    print(f"{len(scores)} images: mean IoU {np.mean(list(scores.values())):.3f}, lowest {scores[worst]:.3f} ({worst})")
