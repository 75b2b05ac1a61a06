import math
import pickle

import numpy as np
import pytest
from sklearn import metrics

from monai_vessel.errors import VesselError
from monai_vessel.evaluation import Tally
from monai_vessel.evaluation.bootstrap import Bootstrap, intervals
from monai_vessel.evaluation.pixels import best_threshold, histogram

KINDS = {
    "few levels": (lambda p: (np.rint(p * 4) * 63).astype(np.uint8), 255, 1e-12),
    "8-bit": (lambda p: np.rint(p * 255).astype(np.uint8), 255, 1e-12),
    "16-bit": (lambda p: np.rint(p * 65535).astype(np.uint16), 65535, 1e-12),
    "16-bit as floats": (lambda p: (np.rint(p * 65535) / 65535).astype(np.float32), 1, 1e-12),
    "floats": (lambda p: p.astype(np.float32), 1, 1e-4),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(6))
def test_pooled_scores_are_scikit_learns(kind, seed):
    random, (convert, white, tolerance) = np.random.default_rng(seed), KINDS[kind]
    labels, fovs = random.random((3, 40, 50)) < random.uniform(0.05, 0.5), random.random((3, 40, 50)) < 0.8
    confidence = [1, 3, 10][seed % 3]  # the last crowds the probabilities against 0 and 1
    maps = convert(1 / (1 + np.exp(-confidence * (random.normal(size=labels.shape) + 1.5 * labels - 1.2))))
    tally = Tally(0.4, skeletons=False)
    for arrays in zip(maps, labels, fovs, strict=True):
        tally.add(*arrays)
    truth, scores = labels[fovs], maps[fovs] / white
    mask, scores = scores >= 0.4, scores.astype(np.float64)  # scikit-learn works in its input's precision
    precision, recall, _ = metrics.precision_recall_curve(truth, scores)
    expected = {
        "f1": metrics.f1_score(truth, mask),
        "se": metrics.recall_score(truth, mask),
        "sp": metrics.recall_score(~truth, ~mask),
        "acc": metrics.accuracy_score(truth, mask),
        "precision": metrics.precision_score(truth, mask),
        "iou": metrics.jaccard_score(truth, mask),
        "mcc": metrics.matthews_corrcoef(truth, mask),
        "auc": metrics.roc_auc_score(truth, scores),
        "pr_auc": metrics.auc(recall, precision),
    }
    assert tally.pooled() == pytest.approx(expected, abs=tolerance)
    each = [metrics.roc_auc_score(label[fov], p[fov]) for p, label, fov in zip(maps, labels, fovs, strict=True)]
    assert tally.mean()["auc"] == pytest.approx(np.mean(each), abs=tolerance)


def test_best_threshold_by_hand():
    counts = histogram(np.float32([0.1, 0.2, 0.25, 0.3, 0.9]), np.array([False, False, True, False, True]))
    assert best_threshold(counts) == pytest.approx((0.25, 0.8))


@pytest.mark.parametrize(
    ("predicted", "true", "ones", "undefined"),
    [
        (False, False, "f1 sp acc precision iou mcc cldice a l rsp", "se c cal rse racc"),
        (True, False, "", "se c cal rse racc"),
        (False, True, "sp rsp", ""),
    ],
)
def test_empty_masks(predicted, true, ones, undefined):
    bar = np.zeros((30, 30), bool)
    bar[10:13, 3:27] = True
    tally = Tally()
    tally.add(bar & predicted, bar & true)
    scores = tally.mean()
    assert scores.pop("component_error") == abs(predicted - true)
    assert {key for key, value in scores.items() if value == 1} == set(ones.split())
    assert {key for key, value in scores.items() if math.isnan(value)} == set(undefined.split())
    if predicted != true:
        assert [scores[key] for key in ("f1", "precision", "iou", "mcc", "cldice", "a", "l")] == [0] * 7


def test_binary_predictions_have_no_auc_and_undefined_images_leave_the_mean():
    tally = Tally(skeletons=False)
    tally.add(np.float32([[1, 0, 0]]), np.array([[True, True, False]]))
    tally.add(np.float32([[1, 0, 0]]), np.array([[False, False, False]]))
    assert "auc" not in tally.pooled() | tally.mean()
    assert tally.mean()["se"] == 0.5


@pytest.mark.parametrize("value", [-0.1, 1.5, np.nan])
def test_logits_are_refused(value):
    with pytest.raises(VesselError, match="sigmoid"):
        Tally().add(np.float32([[value, 0.5]]), np.array([[True, False]]))


def test_an_image_adds_a_row_and_no_pixels():
    tally, picture, sizes = Tally(skeletons=False), np.random.default_rng(0).random((200, 200)), []
    for _ in range(2):
        tally.add(picture, picture > 0.3)
        sizes.append(len(pickle.dumps(tally)))
    assert sizes[1] - sizes[0] < 500


def test_resamples_equal_scoring_the_drawn_images_again():
    random = np.random.default_rng(0)
    labels = random.random((30, 10, 10)) < 0.3
    maps = (random.integers(0, 180, labels.shape) + 60 * labels).astype(np.uint8)
    tally, bootstrap, again = Tally(skeletons=False), Bootstrap(30), Tally(skeletons=False)
    for index in range(30):
        bootstrap.add(index, tally.add(maps[index], labels[index]))
    for index in np.repeat(np.arange(30), bootstrap.weights[5]):
        again.add(maps[index], labels[index])
    samples = bootstrap.samples(tally)
    for kind, expected in (("pooled", again.pooled()), ("mean", again.mean())):
        assert {key: values[5] for key, values in samples[kind].items()} == pytest.approx(expected)
    low, high = intervals(samples)["mean"]["f1"]
    assert high - low == pytest.approx(2 * 1.96 * tally.column("f1").std() / 30**0.5, rel=0.12)
