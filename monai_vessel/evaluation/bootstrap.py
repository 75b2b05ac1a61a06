"""Percentile bootstrap intervals over images."""

import warnings

import numpy as np
from numpy.typing import NDArray

from monai_vessel.evaluation.pixels import BINS, Counts, Floats, areas, confusion_scores
from monai_vessel.evaluation.tally import Tally

RESAMPLES = 1000
_GROUP = 128  # bins merged for the resampled areas; 8-bit levels stay apart

Samples = dict[str, dict[str, Floats]]
"""``pooled`` and ``mean``, then a score's key, then its value in each resample."""


def resample(count: int) -> NDArray[np.uint8]:
    """How often each of ``count`` images is drawn in each resample. One count always gives the same draws."""
    random = np.random.default_rng(0)
    if not count:
        return np.zeros((RESAMPLES, 0), np.uint8)
    return np.stack([random.multinomial(count, [1 / count] * count).astype(np.uint8) for _ in range(RESAMPLES)])


class Bootstrap:
    """Seeded resamples of ``count`` images. Two with one count draw the same images, which pairs them."""

    def __init__(self, count: int) -> None:
        self.weights = resample(count)
        self._histograms: Floats | None = None

    def add(self, index: int, histogram: Counts) -> None:
        """Count an image's histogram into every resample that drew it, so that it need not be kept."""
        coarse = histogram.reshape(2, BINS // _GROUP, _GROUP).sum(axis=2)
        if self._histograms is None:
            self._histograms = np.zeros((RESAMPLES, *coarse.shape))
        self._histograms += self.weights[:, index, None, None] * coarse

    def samples(self, tally: Tally) -> Samples:
        """Every score in every resample. The pooled areas are there if the histograms were added."""
        anatomy = tally.anatomy.weighted(resample(len(tally.anatomy.images)).astype(np.float64))
        if not tally.rows:
            return anatomy
        pooled = confusion_scores(self.weights @ np.array(tally.counts))
        if tally.graded and self._histograms is not None:
            for key, values in areas(self._histograms).items():
                shift = tally.pooled()[key] - areas(tally.histogram.reshape(2, -1, _GROUP).sum(axis=2))[key]
                pooled[key] = values + shift  # corrects for the merged bins
        means = tally.weighted_means(self.weights.astype(np.float32))
        return {"pooled": pooled | anatomy["pooled"], "mean": means | anatomy["mean"]}


def intervals(samples: Samples) -> dict[str, dict[str, list[float]]]:
    """The central 95% of each score's resamples."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # a score that no image defines has the interval NaN
        return {
            kind: {key: np.nanpercentile(values, [2.5, 97.5]).tolist() for key, values in scores.items()}
            for kind, scores in samples.items()
        }
