import json
import re

import numpy as np
import pytest
import torch

from monai_vessel import Segmenter
from monai_vessel.formats import read_label
from monai_vessel.training.comparison import is_no_worse, verdict
from tests.helpers import dice, run_bundle


def fine_tuned(bundle, labelled, output_dir, **settings):
    run_bundle("training", bundle, dataset_dir=labelled, output_dir=output_dir, epochs=1, batch_size=4, **settings)
    (run,) = output_dir.iterdir()
    return run, json.loads((run / "run.json").read_text())


def f1_of(model, record):
    (image,) = record["split"]["validation"]
    seen = Segmenter(model)(image)
    return dice(seen.mask, read_label(image.replace("images", "labels")) & seen.fov)


def test_a_run_that_does_harm_hands_over_its_starting_weights(quick_bundle, labelled, tmp_path):
    run, record = fine_tuned(quick_bundle, labelled, tmp_path, steps_per_epoch=3, learning_rate=3)
    assert record["history"][0]["f1"] < record["best"]["f1"]
    torch.testing.assert_close(*(torch.load(root / "models/model.pt") for root in (run, quick_bundle)), atol=0, rtol=0)
    assert f1_of(run, record) >= f1_of(quick_bundle, record)
    for file in ("logs/train.log", "docs/README.md"):
        text = (run / file).read_text()
        assert "the starting weights are kept" in text
        f1, threshold = re.search(r"(?:Kept epoch 0|field of view):.* F1 (\S+) at threshold (\S+)\.", text).groups()
        assert float(f1) == pytest.approx(f1_of(run, record), abs=0.002)
        assert float(threshold) == pytest.approx(Segmenter(run).pipeline.wall, abs=0.001)


def test_before_and_after_are_of_the_masks_that_users_get(quick_bundle, labelled, tmp_path):
    run, record = fine_tuned(quick_bundle, labelled, tmp_path / "first", steps_per_epoch=40)
    before, after = (record["comparison"][key]["f1"][0] for key in ("start", "kept"))
    assert [before, after] == pytest.approx([f1_of(quick_bundle, record), f1_of(run, record)], abs=0.002)
    assert (record["best"]["epoch"], after > before) == (1, True)
    assert "too few to tell" in (run / "logs/train.log").read_text()

    run_bundle("training", run, resume=run, epochs=2)
    assert json.loads((run / "run.json").read_text())["comparison"]["start"] == record["comparison"]["start"]
    after = f1_of(run, record)

    # As in MONAI Label, the next run starts from this one's weights, and so from its threshold.
    again = fine_tuned(quick_bundle, labelled, tmp_path / "next", steps_per_epoch=1, weights=run / "models/model.pt")[1]
    assert again["comparison"]["start"]["f1"] == pytest.approx([after], abs=0.002)


def test_a_gain_in_f1_does_not_pay_for_the_fine_vessels():
    start = {"f1": [0.8], "cldice": [0.85]}
    judged = [
        is_no_worse({"f1": [f1], "cldice": [cl]}, start, start) for f1, cl in ((0.83, 0.846), (0.83, 0.84), (0.79, 0.9))
    ]
    assert judged == [True, False, False]


@pytest.mark.parametrize(
    ("gains", "words"),
    [([0.01, 0.02, 0.03], "-0.0048 to +0.0448). The labels are too few"), ([0.02, 0.021, 0.022], "Training helped")],
)
def test_the_verdict_is_a_paired_t_interval(gains, words):
    """By hand: 0.02 +- 4.303 * 0.01 / sqrt(3)."""
    start, moved = {"f1": [0.6, 0.7, 0.8]}, {"f1": [0.7, 0.75, 0.8]}
    comparison = {"start": start, "threshold_alone": moved, "kept": {"f1": np.add(moved["f1"], gains).tolist()}}
    assert words in verdict({"best": {"epoch": 3}, "comparison": comparison})


@pytest.mark.parametrize(("count", "is_doubted"), [(2, True), (3, False)])
def test_a_gain_in_other_structures_is_doubted_on_few_labels_too(count, is_doubted):
    record = {"best": {"epoch": 1, "f1": 0.9}, "comparison": {"start_f1": 0.8}, "split": {"validation": ["x"] * count}}
    assert verdict(record).startswith("Validation F1 rose from 0.8000 to 0.9000")
    assert ("too few to tell" in verdict(record)) == is_doubted
