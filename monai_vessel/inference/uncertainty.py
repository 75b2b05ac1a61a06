"""How unsure a model is of a photograph."""

import numpy as np

from monai_vessel.inference.segmenter import Segmentation, Segmenter


def uncertainty(segmenter: Segmenter, result: Segmentation) -> float:
    """The share of a result's probability, from 0 to 1, that changes when the photograph's rows become its columns.

    The probabilities alone do not tell: a poor photograph hides its faint vessels, and so leaves fewer doubtful pixels.
    A mirror image would not do either, since some bundles average over those.
    """
    first, second = result.probability, segmenter(result.photograph.swapaxes(0, 1), result.angle_of_view).probability.T
    return float(np.abs(first - second).sum()) / max(float(first.sum() + second.sum()), 1)
