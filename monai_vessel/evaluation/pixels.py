"""Scores that count pixels: those of the confusion matrix, and the areas under the ROC and PR curves."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monai_vessel.errors import VesselError

Floats = NDArray[np.float64]
Counts = NDArray[np.int64]

_ONE = int(np.float32(1).view(np.int32)) >> 15
CERTAIN = 65_536 + 2 * _ONE
"""The bin of the probability 1."""
BINS = CERTAIN + 128
"""The length of a histogram of probabilities, rounded up so that its bins can be merged in groups."""
_CHUNK = 1 << 17  # pixels at a time, which keeps the temporaries in the processor's cache


def confusion(mask: NDArray[np.bool_], label: NDArray[np.bool_]) -> Counts:
    """True positives, false positives, false negatives and true negatives."""
    both, predicted, true = np.count_nonzero(mask & label), np.count_nonzero(mask), np.count_nonzero(label)
    return np.array([both, predicted - both, true - both, mask.size - predicted - true + both])


def ratio(top: Any, bottom: Any, otherwise: Any = np.nan) -> Floats:
    """``top / bottom``, and ``otherwise`` where ``bottom`` is 0."""
    return np.where(np.equal(bottom, 0), otherwise, top / np.where(np.equal(bottom, 0), 1, bottom))


def confusion_scores(counts: NDArray[Any]) -> dict[str, Floats]:
    """The scores of (..., 4) counts from :func:`confusion`.

    Se without vessels in the label and Sp without background are NaN. Any other 0/0 is 1 if no pixel is wrong, else 0.
    """
    tp, fp, fn, tn = np.moveaxis(counts.astype(np.float64), -1, 0)
    flawless = fp + fn == 0
    return {
        "f1": ratio(2 * tp, 2 * tp + fp + fn, flawless),
        "se": ratio(tp, tp + fn),
        "sp": ratio(tn, tn + fp),
        "acc": ratio(tp + tn, tp + fp + fn + tn),
        "precision": ratio(tp, tp + fp, flawless),
        "iou": ratio(tp, tp + fp + fn, flawless),
        "mcc": ratio(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)), flawless),
    }


def _bin(probability: NDArray[Any]) -> NDArray[np.int32]:
    """A bin number that never falls as the probability rises.

    It is the sum of three such numbers: 65,536 even steps, which keep 16-bit levels apart, and the leading bits of
    ``p`` and of ``1 - p`` as floats, which keep apart the values that a confident network crowds against 0 and 1.
    """
    p = np.abs(probability, dtype=np.float32)  # -0.0 has other bits than 0.0
    return (p * 65_536).astype(np.int32) + (p.view(np.int32) >> 15) + (_ONE - ((1 - p).view(np.int32) >> 15))


@cache
def _bins_of_levels(white: int) -> NDArray[np.int32]:
    return _bin(np.arange(white + 1) / white)


def histogram(probability: NDArray[Any], label: NDArray[np.bool_]) -> Counts:
    """(2, BINS) counts of background and vessel pixels by probability: floats from 0 to 1, or 8- or 16-bit levels."""
    probability, label = probability.ravel(), label.ravel()
    if probability.dtype.kind == "u":
        white = int(np.iinfo(probability.dtype).max)
        counts = np.zeros((2, BINS), np.int64)
        counts[0, _bins_of_levels(white)] = np.bincount(probability, minlength=white + 1)
        counts[1, _bins_of_levels(white)] = np.bincount(probability[label], minlength=white + 1)
    else:
        if probability.size and not 0 <= probability.min() <= probability.max() <= 1:
            raise VesselError("probabilities must lie between 0 and 1, without NaN: apply a sigmoid to logits")
        bins = np.empty(probability.size, np.intp)
        for start in range(0, probability.size, _CHUNK):
            bins[start : start + _CHUNK] = _bin(probability[start : start + _CHUNK])
        counts = np.stack([np.bincount(bins, minlength=BINS), np.bincount(bins[label], minlength=BINS)])
    counts[0] -= counts[1]
    return counts


def curves(counts: NDArray[Any]) -> tuple[Floats, Floats, Floats]:
    """False positive rate, recall and precision as the threshold falls, from (..., 2, bins) counts."""
    used = counts.reshape(-1, counts.shape[-1]).any(axis=0)
    falling = counts[..., used][..., ::-1]
    start = np.zeros((*counts.shape[:-1], 1))
    fp, tp = np.moveaxis(np.concatenate([start, falling], axis=-1).cumsum(axis=-1), -2, 0)
    return ratio(fp, fp[..., -1:]), ratio(tp, tp[..., -1:]), ratio(tp, tp + fp, 1.0)


def areas(counts: NDArray[Any]) -> dict[str, Floats]:
    """ROC AUC and PR AUC, both by the trapezoid rule. They are NaN where the label lacks a class that they need."""
    false_positive_rate, recall, precision = curves(counts)

    def area(x: Floats, y: Floats) -> Floats:
        return (np.diff(x) * (y[..., 1:] + y[..., :-1])).sum(axis=-1) / 2 + 0 * x[..., 0]

    return {"auc": area(false_positive_rate, recall), "pr_auc": area(recall, precision)}


def best_threshold(counts: NDArray[Any]) -> tuple[float, float]:
    """The threshold, in steps of 0.001, that gives the highest F1, and that F1. Of equals, the nearest to 0.5."""
    thresholds = np.array(sorted(range(1, 1000), key=lambda step: abs(step - 500))) / 1000
    at_least = counts[:, ::-1].cumsum(axis=1)[:, ::-1]
    (fp, tp), (negatives, positives) = at_least[:, _bin(thresholds)], at_least[:, 0]
    f1 = confusion_scores(np.column_stack([tp, fp, positives - tp, negatives - fp]))["f1"]
    return float(thresholds[f1.argmax()]), float(f1.max())
