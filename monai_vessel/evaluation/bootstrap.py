"""Percentile bootstrap intervals over images."""

import warnings

import numpy as np

from monai_vessel.evaluation.pixels import BINS, Counts, Floats, areas, confusion_scores
from monai_vessel.evaluation.tally import Tally

RESAMPLES = 1000
_GROUP = 128  # bins merged for the resampled areas; 8-bit levels stay apart

Samples = dict[str, dict[str, Floats]]
"""``pooled`` and ``mean``, then a score's key, then its value in each resample."""


class Bootstrap:
    """Seeded resamples of ``count`` images. Two with one count draw the same images, which pairs them."""

    def __init__(self, count: int) -> None:
        random = np.random.default_rng(0)
        self.weights = np.stack(
            [random.multinomial(count, [1 / count] * count).astype(np.uint8) for _ in range(RESAMPLES)]
        )
        self._histograms: Floats | None = None

    def add(self, index: int, histogram: Counts) -> None:
        """Count an image's histogram into every resample that drew it, so that it need not be kept."""
        coarse = histogram.reshape(2, BINS // _GROUP, _GROUP).sum(axis=2)
        if self._histograms is None:
            self._histograms = np.zeros((RESAMPLES, *coarse.shape))
        self._histograms += self.weights[:, index, None, None] * coarse

    def samples(self, tally: Tally) -> Samples:
        """Every score in every resample. The pooled areas are there if the histograms were added."""
        pooled = confusion_scores(self.weights @ np.array(tally.counts))
        if tally.graded and self._histograms is not None:
            for key, values in areas(self._histograms).items():
                shift = tally.pooled()[key] - areas(tally.histogram.reshape(2, -1, _GROUP).sum(axis=2))[key]
                pooled[key] = values + shift  # takes out what merging the bins changed
        return {"pooled": pooled, "mean": tally.weighted_means(self.weights.astype(np.float32))}


def intervals(samples: Samples) -> dict[str, dict[str, list[float]]]:
    """The central 95% of each score's resamples."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # a score that no image defines has the interval NaN
        return {
            kind: {key: np.nanpercentile(values, [2.5, 97.5]).tolist() for key, values in scores.items()}
            for kind, scores in samples.items()
        }
