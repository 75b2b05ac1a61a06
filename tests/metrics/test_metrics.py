import json

import numpy as np
import pytest
import torch
from monai.data import DataLoader
from monai.engines import SupervisedEvaluator
from monai.handlers import MetricsSaver
from monai.metrics import DiceMetric, ROCAUCMetric

from monai_vessel.evaluation import Tally
from monai_vessel.metrics import BestF1, VesselMetric, VesselScores
from tests.helpers import two_ranks
from tests.metrics.ranks import batch

PREDICTION, LABEL, FOV = batch()


def test_agrees_with_monais_own_metrics():
    metric, dice, auc = VesselMetric(["f1", "auc"]), DiceMetric(), ROCAUCMetric()
    each = metric(PREDICTION, LABEL)
    torch.testing.assert_close(each[:, :1].float(), dice(PREDICTION >= 0.5, LABEL))
    auc(PREDICTION.flatten(), LABEL.flatten())
    assert metric.aggregate()["auc"] == pytest.approx(auc.aggregate(), abs=1e-4)
    assert metric.aggregate("mean")["f1"] == pytest.approx(dice.aggregate().item())
    assert torch.equal(metric.get_buffer(), each)
    metric.reset()
    with pytest.raises(ValueError, match="nothing"):
        metric.aggregate()


def test_structure_scores_see_the_photograph_upright_in_either_axis_order():
    tally, width_first, rows_first = Tally(), VesselMetric(), VesselMetric(width_first=False)
    tally.add(PREDICTION[0, 0].numpy().T, LABEL[0, 0].numpy().T > 0, FOV[0, 0].numpy().T > 0)
    width_first(PREDICTION[:1], LABEL[:1], FOV[:1])
    rows_first([torch.cat([1 - PREDICTION[0], PREDICTION[0]]).mT], [LABEL[0].mT], [FOV[0].mT])
    assert width_first.aggregate("mean") == rows_first.aggregate("mean") == tally.mean()


@pytest.mark.parametrize("decollate", [True, False])
def test_handlers_in_monais_evaluator(decollate, tmp_path):
    items = [{"image": p, "label": y, "fov": fov} for p, y, fov in zip(PREDICTION, LABEL, FOV, strict=True)]
    names = [{"filename_or_obj": "eye"}] * 2
    evaluator = SupervisedEvaluator(
        "cpu",
        DataLoader(items, batch_size=2),
        torch.nn.Identity(),
        key_val_metric={"dice": VesselScores("f1")},
        additional_metrics={"all": VesselScores(["auc", "cal"], reduction="mean"), "best": BestF1()},
        val_handlers=[MetricsSaver(str(tmp_path), metric_details="cal", batch_transform=lambda _: names)],
        decollate=decollate,
    )
    evaluator.run()
    (metric := VesselMetric())(PREDICTION, LABEL, FOV)
    scores = evaluator.state.metrics
    assert evaluator.state.best_metric == metric.aggregate()["f1"]
    assert (scores["auc"], scores["cal"]) == (metric.aggregate("mean")["auc"], metric.aggregate()["cal"])
    assert scores["best"] > scores["dice"]
    assert len((tmp_path / "cal_raw.csv").read_text().splitlines()) == 1 + len(items)


def test_a_large_photograph_does_not_outvote_small_ones_on_the_threshold():
    def item(vessel, background, size):
        label = torch.tensor([1.0, 0]).repeat(1, size, 1)
        return {"pred": torch.where(label > 0, vessel, background), "label": label}

    metric = BestF1()
    metric.update([item(0.9, 0.6, 1000), item(0.3, 0.1, 1), item(0.3, 0.1, 1)])
    assert metric.compute() == pytest.approx(6 / 7)
    assert 0.1 < metric.threshold <= 0.3


def test_two_ranks_with_an_odd_count_equal_one(tmp_path):
    result = two_ranks("-m", "tests.metrics.ranks", tmp_path)
    assert result.returncode == 0, result.stderr
    (metric := VesselMetric())(PREDICTION, LABEL, FOV)
    for rank in "01":
        assert json.loads((tmp_path / rank).read_text()) == pytest.approx(metric.aggregate())
    assert np.isfinite(list(metric.aggregate().values())).all()
