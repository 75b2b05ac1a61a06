"""F1, flags and uncertainty on degraded photographs: python -m tests.benchmarks.quality DATA_SET SPLIT [PART]"""

import sys

import numpy as np
from scipy.stats import spearmanr

from monai_vessel import Segmenter
from monai_vessel.data import find_cases, for_scoring
from monai_vessel.formats import read_label, read_photograph
from monai_vessel.imaging import find_fov
from monai_vessel.inference.uncertainty import uncertainty
from tests.degradations import DEGRADATIONS
from tests.helpers import assessed, dice

if __name__ == "__main__":
    segmenter, cases = Segmenter(), for_scoring(find_cases(sys.argv[1]), *sys.argv[2:])
    ranked, pictures = [], [(read_photograph(case.image), read_label(case.label)) for case in cases]
    for name, degrade in DEGRADATIONS.items():
        scores, flagged = [], 0
        for photograph, label in pictures:
            seen = segmenter(degrade(photograph, find_fov(photograph)))
            scores.append(dice(seen.mask, label))
            ranked.append((scores[-1], uncertainty(segmenter, seen)))
            flagged += assessed(seen)["status"] != "ok"
        print(f"| {name} | {np.mean(scores):.3f} | {flagged} of {len(cases)} |", flush=True)
    print(f"Spearman's correlation of uncertainty with F1: {spearmanr(ranked).statistic:.2f}")
