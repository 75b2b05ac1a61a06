import json
import shutil
import sys

import numpy as np
import pytest
import torch
from ignite.engine import Events
from monai.bundle import ConfigWorkflow
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from monai_vessel import Segmenter
from monai_vessel.data import find_cases
from monai_vessel.errors import user_error
from monai_vessel.formats.write import read_comment, write_picture
from tests.helpers import command, dice, files, run_bundle, save, table

QUICK = {"epochs": 2, "steps_per_epoch": 2, "batch_size": 4, "never_worse": False}  # four steps may not help


def train(bundle, output_dir, **overrides):
    run_bundle("training", bundle, output_dir=output_dir, **QUICK | overrides)
    return max(output_dir.iterdir())


def record(run):
    return json.loads((run / "run.json").read_text())


def refusal(*arguments, **overrides):
    with pytest.raises(RuntimeError) as caught:
        train(*arguments, **overrides)
    return str(user_error(caught.value))


@pytest.fixture(scope="module")
def run(small_bundle, labelled, tmp_path_factory):
    return train(small_bundle, tmp_path_factory.mktemp("runs"), dataset_dir=labelled)


def test_a_run_fine_tunes_and_records_itself(run, small_bundle):
    before, after = (torch.load(root / "models" / "model.pt")["head.weight"] for root in (small_bundle, run))
    assert 0 < (before - after).abs().max() < 0.01
    assert [len(paths) for paths in record(run)["split"].values()] == [3, 1]
    assert record(run)["best"]["f1"] == max(entry["f1"] for entry in record(run)["history"])
    assert Segmenter(run).pipeline.threshold == record(run)["best"]["threshold"]
    assert "validation: F1" in (run / "logs" / "train.log").read_text()
    tags = EventAccumulator(str(run / "logs")).Reload().Tags()
    assert tags["images"]
    assert {"loss", "f1"} <= set(tags["scalars"])


def test_its_configs_use_its_own_weights_from_any_directory(run, small_bundle, labelled, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_bundle("inference", run, dataset_dir=labelled / "images")
    image, mask = labelled / "images" / "synthetic_000.png", Image.open("out/synthetic_000_mask.png")
    assert dice(mask, Segmenter(run)(image).mask) > 0.999 > dice(mask, Segmenter(small_bundle)(image).mask)


def test_its_evaluation_is_that_of_the_commands(run, labelled, tmp_path):
    run_bundle("evaluation", run, dataset_dir=labelled, output_dir=tmp_path)
    command("segment", labelled / "images", "-o", tmp_path / "out", "--model", run, "--probability")
    against = ["--labels", labelled / "labels", "--images", labelled / "images"]
    command("evaluate", tmp_path / "out", *against, "--json", tmp_path / "command.json")
    ours, theirs = (json.loads((tmp_path / name).read_text()) for name in ("scores.json", "command.json"))
    for kind in ("pooled", "mean"):
        assert ours[kind] == pytest.approx(theirs[kind], abs=0.001)


def test_a_resumed_run_is_the_uninterrupted_one(run, small_bundle, labelled, tmp_path):
    config = str(small_bundle / "configs" / "train.json")
    workflow = ConfigWorkflow(config, dataset_dir=str(labelled), output_dir=str(tmp_path), **QUICK)
    workflow.initialize()
    workflow.trainer.add_event_handler(Events.ITERATION_COMPLETED(once=3), lambda: 1 / 0)
    with pytest.raises(RuntimeError):
        workflow.run()
    (stopped,) = tmp_path.iterdir()
    assert len(record(stopped)["history"]) == 1
    assert "other settings (dataset_dir)" in refusal(small_bundle, tmp_path, resume=stopped)
    for _ in range(2):  # the second time, there is nothing left to do
        run_bundle("training", stopped, resume=stopped)
        assert record(stopped)["history"] == record(run)["history"]
        torch.testing.assert_close(
            *(torch.load(root / "models" / "model.pt") for root in (stopped, run)), atol=0, rtol=0
        )


def test_bfloat16_trains_nearly_as_float32_does(small_bundle, labelled, tmp_path, monkeypatch):
    losses = []
    for has_bfloat16 in (False, True):
        monkeypatch.setattr("monai_vessel.networks.running.cpu_has_bfloat16", lambda has=has_bfloat16: has)
        run = train(small_bundle, tmp_path / str(has_bfloat16), dataset_dir=labelled, epochs=1)
        losses.append(record(run)["history"][0]["loss"])
    assert 0 < abs(losses[0] - losses[1]) < 0.05


def test_early_stopping(small_bundle, labelled, tmp_path):
    network = {"_target_": "monai_vessel.networks.LeanUNet", "in_channels": "$@pipeline.channels", "norm": "instance"}
    frozen = {"network_def": network, "pretrained": False, "learning_rate": 0.0}
    stopped = train(small_bundle, tmp_path, dataset_dir=labelled, epochs=9, patience=2, **frozen)
    assert [entry["epoch"] for entry in record(stopped)["history"]] == [1, 2, 3]


def test_a_hosts_lists_epochs_and_empty_run_id_and_another_network(small_bundle, labelled, tmp_path):
    items = [case.as_item() for case in find_cases(labelled)]
    overrides = {"train#dataset#data": items[:2], "validate#dataset#data": items[2:], "train#trainer#max_epochs": 1}
    network = {"_target_": "monai_vessel.networks.EFDGUNet", "in_channels": 3, "features": [4, 8], "use_hub": False}
    overrides |= {"network_def": network}
    overrides |= QUICK | {"output_dir": str(tmp_path), "pretrained": False, "val_interval": 5}
    workflow = ConfigWorkflow(str(small_bundle / "configs" / "train.json"), run_id="", **overrides)
    workflow.initialize()
    workflow.run()
    (run,) = tmp_path.iterdir()
    assert (record(run)["demo"], len(record(run)["history"])) == (False, 1)
    assert Segmenter(run)(items[0]["image"]).mask.shape == (150, 170)


def test_bad_data_is_an_error_and_never_the_demo(small_bundle, labelled, tmp_path):
    runs = tmp_path / "runs"
    assert "No labelled photographs" in refusal(small_bundle, runs, dataset_dir=tmp_path)
    assert "not a folder" in refusal(small_bundle, runs, dataset_dir=tmp_path / "gone")
    assert "not a folder" in refusal(small_bundle, runs, dataset_dir="")
    assert "not a data list" in refusal(small_bundle, runs, data_list=tmp_path / "gone.json")
    save(shutil.copytree(labelled, tmp_path / "data") / "labels" / "synthetic_001.png", np.eye(20, dtype=bool))
    assert "synthetic_001.png is 20 x 20 pixels" in refusal(small_bundle, runs, dataset_dir=tmp_path / "data")
    assert "--pretrained False" in refusal(small_bundle, runs, dataset_dir=labelled, **{"network_def#fusion": "sk"})
    assert not runs.exists()


@pytest.mark.parametrize(("source", "words"), [(None, "mark no vessel"), ("synthetic_002.png", "may be swapped")])
def test_empty_or_swapped_labels_are_refused_before_training(source, words, small_bundle, labelled, tmp_path):
    labels = shutil.copytree(labelled, tmp_path / "data") / "labels"
    save(labels / "synthetic_001.png", Image.open(labels / source) if source else np.zeros((150, 170), bool))
    said = refusal(small_bundle, tmp_path / "runs", dataset_dir=tmp_path / "data")
    assert words in said
    assert (said.count(".png"), "synthetic_001.png" in said, (tmp_path / "runs").exists()) == (1, True, False)


def test_a_loss_that_is_not_a_number_stops_the_run(small_bundle, labelled, tmp_path):
    assert "not finite" in refusal(small_bundle, tmp_path, dataset_dir=labelled, learning_rate=1e30)


def test_inference_goes_on_past_a_bad_file(small_bundle, labelled, tmp_path):
    (shutil.copytree(labelled / "images", tmp_path / "in") / "a.png").write_bytes(b"")
    with pytest.raises(RuntimeError) as caught:
        run_bundle("inference", small_bundle, dataset_dir=tmp_path / "in", output_dir=tmp_path / "out")
    assert "a.png: the file is empty" in str(user_error(caught.value))
    assert len(files(tmp_path / "out")) == 4


def test_inference_run_again_keeps_a_corrected_mask(small_bundle, labelled, tmp_path):
    folders = {"dataset_dir": labelled / "images", "output_dir": tmp_path}
    run_bundle("inference", small_bundle, **folders)
    path = tmp_path / "synthetic_003_mask.png"
    original = path.read_bytes()
    write_picture(path, np.asarray(Image.open(path))[::-1], read_comment(path))
    corrected = path.read_bytes()
    command("segment", labelled / "images" / "synthetic_000.png", "-o", tmp_path, "--measure", "--model", small_bundle)
    run_bundle("inference", small_bundle, **folders)
    rows = table(tmp_path / "measurements.csv").values()
    assert [(row["corrected"], row["model"]) for row in rows] == [("0", "small")] * 3 + [("1", "small")]
    assert path.read_bytes() == corrected
    run_bundle("inference", small_bundle, overwrite=True, **folders)
    assert path.read_bytes() == original


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, workers start afresh")
def test_workers_begin_with_what_is_loaded_and_draw_by_the_seed(small_bundle, labelled, tmp_path):
    loaded = {"_target_": "Lambdad", "keys": "image", "func": "$lambda image: image"}  # cannot be sent to a new process
    options = {"dataset_dir": labelled, "workers": 2, "train#preprocessing#transforms#6": loaded}
    one, two = (record(train(small_bundle, tmp_path / name, **options))["history"] for name in "ab")
    assert len(one) == 2
    assert [entry["loss"] for entry in one] == [entry["loss"] for entry in two]
