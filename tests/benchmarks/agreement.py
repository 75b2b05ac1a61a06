"""How measurements agree with the first observer's: python -m tests.benchmarks.agreement DATA_SET SPLIT"""

import sys

import numpy as np

from monai_vessel import Segmenter
from monai_vessel.data import find_cases, for_scoring
from monai_vessel.formats import read_label
from monai_vessel.morphometry import measure

NAMES = (
    *("density", "length_px", "mean_width_px", "width_p10_px", "width_p50_px", "width_p90_px", "tortuosity"),
    *("curvature_rad_per_px", "branch_points", "end_points", "branching_angle_deg", "fractal_dimension", "components"),
)


def iccs(table):
    """Shrout and Fleiss's ICC(2,1), absolute agreement, and ICC(3,1), consistency, of a (subjects, raters) table."""
    n, k = table.shape
    subjects, raters = k * table.mean(axis=1).var(ddof=1), n * table.mean(axis=0).var(ddof=1)
    error = (table.var() * n * k - (n - 1) * subjects - (k - 1) * raters) / ((n - 1) * (k - 1))
    spread = subjects + (k - 1) * error
    return (subjects - error) / (spread + k * (raters - error) / n), (subjects - error) / spread


if __name__ == "__main__":
    segmenter, values = Segmenter(), []
    for case in for_scoring(find_cases(sys.argv[1]), sys.argv[2]):
        result = segmenter(case.image)
        masks = (read_label(case.label), result.mask, read_label(case.second_label))
        values.append([[*map(measure(mask, result.fov).summary.get, NAMES)] for mask in masks])
    for name, table in zip(NAMES, np.transpose(values, (2, 0, 1)), strict=True):
        cells = [
            "{:.2f}, {:.2f}, {:+.1%}".format(
                *iccs(table[:, [0, other]]), table[:, other].mean() / table[:, 0].mean() - 1
            )
            for other in (1, 2)
        ]
        print(f"| `{name}` | {' | '.join(cells)} |")
