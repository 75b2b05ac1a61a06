import json
import shutil

import pytest

from monai_vessel.errors import VesselError
from monai_vessel.training.command_line import check_options, check_root, parse_options
from tests.helpers import ROOT, python

CONFIG = json.loads((ROOT / "bundles" / "efdg" / "configs" / "train.json").read_text())


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("--epoch 3", r"--epochs\?"),
        ("--dataset-dri=x", r"--dataset_dir\?"),
        ("--train#traner#max_epochs 3", r"--train#trainer#max_epochs\?"),
        ("--train#trainer#max_epoch 3", r"--train#trainer#max_epochs\?"),
        ("--network_def#use_hubs False", r"--network_def#use_hub\?"),
        ("--pretrained false", "--pretrained False"),
    ],
)
def test_mistakes_get_the_nearest_right_form(line, advice):
    with pytest.raises(VesselError, match=advice):
        check_options(parse_options(line.split()), CONFIG)


def test_right_options_pass():
    line = "run --config_file a --dataset-dir=b --seed -1 --network_def#use_hub False --train::handlers::0::seed 2"
    options = parse_options(line.split())
    check_options(options, CONFIG)
    assert list(options) == ["config_file", "dataset_dir", "seed", "network_def#use_hub", "train::handlers::0::seed"]


def test_a_copied_bundle_does_not_run_with_the_originals_weights(small_bundle, tmp_path):
    copy = shutil.copytree(small_bundle, tmp_path / "copy")
    with pytest.raises(VesselError, match=f"--bundle_root {copy}"):
        check_root(copy / "configs" / "inference.json", small_bundle)


@pytest.mark.parametrize(
    ("option", "status", "message"), [("--epoch", 2, "--epochs?"), ("--dataset_dir", 1, "'3' is not a folder")]
)
def test_the_real_command_refuses_in_one_line(option, status, message):
    result = python(
        "-m", "monai.bundle", "run", "training", "--config_file", "bundles/efdg/configs/train.json", option, 3
    )
    assert result.returncode == status
    assert message in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr
    assert "DEMO" not in result.stdout
