"""What a released version wrote must open for ever. Never remake these examples: add one for each new format."""

import csv
import json
import shutil

import numpy as np
import pytest
import torch

from monai_vessel import Segmenter
from monai_vessel.formats import read_mask
from monai_vessel.networks import GCCUNet
from tests.helpers import ROOT, command, dice, run_bundle, save

STORED = ROOT / "tests" / "stored"


@pytest.mark.parametrize("version", ["1", "0.2.0"])  # the first is of version 0.1.0
def test_a_run_folder_scores_as_it_did_and_resumes(version, desk):
    run, data = (shutil.copytree(STORED / name, desk / name) for name in (f"run_{version}", "data"))
    run_bundle("evaluation", run, bundle_root=run, dataset_dir=data, output_dir="scores")
    now, then = (
        json.loads(path.read_text()) for path in (desk / "scores/scores.json", STORED / f"scores_{version}.json")
    )
    assert (now["format_version"], now.keys()) == (then["format_version"], then.keys())
    assert now["pooled"] == pytest.approx(then["pooled"], abs=0.002)
    assert Segmenter(run)(data / "images" / "synthetic_000.png").mask.any()
    config = json.loads((run / "configs" / "train.json").read_text())
    (run / "configs" / "train.json").write_text(json.dumps(config | {"dataset_dir": str(data)}))  # on this machine
    run_bundle("training", run, bundle_root=run, resume=run, epochs=2)
    record = json.loads((run / "run.json").read_text())
    assert (record["format_version"], [entry["epoch"] for entry in record["history"]]) == (1, [1, 2])


def test_a_run_folder_gives_its_masks_through_its_own_config_and_through_segmenter(desk):
    run, photographs = STORED / "run_0.2.0", STORED / "data" / "images"
    run_bundle("inference", run, bundle_root=run, dataset_dir=photographs, output_dir="out")
    then = read_mask(STORED / "mask_0.2.0.png")
    assert dice(read_mask(desk / "out" / "synthetic_000_mask.png"), then) > 0.999
    assert dice(Segmenter(run)(photographs / "synthetic_000.png").mask, then) > 0.999


def test_gcc_weights_without_node_statistics_give_their_logits():
    stored, network = torch.load(STORED / "gcc_0.2.0.pt"), GCCUNet(features=(4, 8, 8))
    network.load_state_dict(stored["weights"])
    torch.testing.assert_close(network.eval()(stored["input"]), stored["logits"])


def test_tables_keep_their_columns_and_values(tmp_path):
    tables = [shutil.copy(STORED / f"{name}_1.csv", tmp_path) for name in ("measurements", "segments")]

    def rows():
        with open(tables[0]) as first, open(tables[1]) as second:
            return [*csv.DictReader(first), *csv.DictReader(second)]

    then, bar = rows(), save(tmp_path / "bar.png", np.pad(np.ones((5, 200), bool), 20))
    assert command("measure", bar, "-o", tables[0], "--segments", tables[1], "--mm-per-px", 0.01).exit_code == 0
    for new, old in zip(rows(), then, strict=True):
        assert list(new)[: len(old) - 1] == list(old)[:-1]
        assert (float(new["length_mm"]), new["format_version"]) == (pytest.approx(float(old["length_mm"]), 0.01), "2")
    assert len(list(tmp_path.glob("set_aside/*/*_1.csv"))) == 2
