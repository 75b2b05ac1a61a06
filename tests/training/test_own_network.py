"""The manual's page on one's own network, as it is written. Training is cut to a step."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from monai_vessel import Segmenter
from monai_vessel.errors import VesselError
from tests.helpers import ROOT, command, python, run_bundle, shrunk_bundle
from tests.layouts import fill
from tests.test_commands_in_docs import lines
from tests.test_docs import blocks

MY_NET, SPLITS = blocks(ROOT / "docs" / "own-network.md", "python")
ONE_STEP = {"epochs": 1, "steps_per_epoch": 1, "batch_size": 2, "pretrained": False}


def network_of(run):
    return json.loads((run / "configs" / "inference.json").read_text())["network_def"]


@pytest.mark.slow
def test_the_page(desk, capsys):
    shrunk_bundle("general", desk / "bundles" / "general", diameter=128, tile=144)
    fill(desk / "DRIVE", "drive")
    Path("my_net.py").write_text(MY_NET)
    for line in lines("docs/own-network.md"):
        program, *words = shlex.split(line)
        words = [str(next(desk.glob(word))) if "*" in word else word for word in words]
        if program == "python":
            result = python(*words, "--epochs=1", "--steps_per_epoch=1", "--batch_size=2", cwd=desk)
            assert result.returncode == 0, result.stderr
        else:
            result = command(*words)
    assert (result.exit_code, "baseline_out" in result.output) == (0, True), result.output
    assert network_of(*desk.glob("unet/*")).keys().isdisjoint({"features", "depth", "norm"})

    (run,) = desk.glob("mine/*")
    Path("my_net.py").unlink()
    config = run / "configs" / "train.json"
    resumed = python("-m", "monai.bundle", "run", "training", "--config_file", config, "--resume", run, "--epochs", 2)
    assert (resumed.returncode, "epoch 2/2" in resumed.stdout + resumed.stderr) == (0, True), resumed.stderr
    exec(SPLITS, {})
    assert capsys.readouterr().out.startswith("16 4 20")


def test_a_new_target_inherits_no_argument(quick_bundle, labelled, desk):
    given = {"_target_": "UNet", "spatial_dims": 2, "channels": [4, 8], "strides": [2]}
    overrides = {f"network_def#{name}": value for name, value in given.items()}
    run_bundle("training", quick_bundle, dataset_dir=labelled, **ONE_STEP, **overrides)
    assert network_of(*desk.glob("runs/*")) == given | {"in_channels": 3, "out_channels": 1}  # UNet has a `norm` too


def test_a_run_keeps_its_class_or_names_what_it_needs(quick_bundle, labelled, desk, monkeypatch):
    Path("code").mkdir()
    Path("code/kept_net.py").write_text(MY_NET)
    with monkeypatch.context() as patch:
        patch.syspath_prepend("code")
        run_bundle(
            "training", quick_bundle, dataset_dir=labelled, **ONE_STEP, **{"network_def#_target_": "kept_net.MyNet"}
        )
    shutil.rmtree("code")
    (run,) = desk.glob("runs/*")
    broken = shutil.copytree(run, desk / "broken")
    (script,) = broken.glob("scripts/*.py")
    script.with_name("other.py").write_text("import my_blocks\n" + MY_NET)
    (config := broken / "configs" / "inference.json").write_text(config.read_text().replace(script.stem, "other"))
    with pytest.raises(VesselError, match=r"other\.MyNet.*No module named 'my_blocks'"):
        Segmenter(broken)
    assert Segmenter(run.rename(desk / "moved"))(labelled / "images" / "synthetic_000.png").mask.shape == (150, 170)
