"""What a released version wrote must open for ever. Never remake these examples: add one for each new format."""

import csv
import json
import shutil

import numpy as np
import pytest
import torch

from monai_vessel import Segmenter
from monai_vessel.data import write_synthetic_set
from monai_vessel.networks import GCCUNet
from tests.helpers import ROOT, command, run_bundle, save

STORED = ROOT / "tests" / "stored"


def test_a_run_folder_scores_as_it_did_and_resumes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run, data = (
        shutil.copytree(STORED / "run_1", tmp_path / "run"),
        write_synthetic_set(tmp_path / "data", 2, 0, (150, 170)),
    )
    run_bundle("evaluation", run, bundle_root=run, dataset_dir=data, output_dir="scores")
    now, then = (json.loads(path.read_text()) for path in (tmp_path / "scores/scores.json", STORED / "scores_1.json"))
    assert (now["format_version"], now.keys()) == (then["format_version"], then.keys())
    assert now["pooled"] == pytest.approx(then["pooled"], abs=0.002)
    assert Segmenter(run)(data / "images" / "synthetic_000.png").mask.any()
    config = json.loads((run / "configs" / "train.json").read_text())
    (run / "configs" / "train.json").write_text(json.dumps(config | {"dataset_dir": str(data)}))  # on this machine
    run_bundle("training", run, bundle_root=run, resume=run, epochs=2)
    record = json.loads((run / "run.json").read_text())
    assert (record["format_version"], [entry["epoch"] for entry in record["history"]]) == (1, [1, 2])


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
        assert (float(new["length_mm"]), new["format_version"]) == (pytest.approx(float(old["length_mm"]), 0.01), "1")
