"""The product as a newcomer gets it: from a clone of the last commit, and installed from that."""

import os
import subprocess
import sys

import pytest
from PIL import Image

from monai_vessel import Segmenter
from monai_vessel.data import synthetic_fundus
from tests.helpers import ROOT, dice, python

pytestmark = pytest.mark.slow


@pytest.fixture
def clone(tmp_path):
    subprocess.run(["git", "clone", "-q", ROOT, tmp_path / "clone"], check=True)
    return tmp_path / "clone"


def test_the_training_demo(clone):
    result = python(
        "-m", "monai.bundle", "run", "training", "--config_file", "bundles/efdg/configs/train.json", cwd=clone
    )
    assert result.returncode == 0, result.stderr
    lines = result.stdout.splitlines()
    assert "DEMO" in "".join(lines[:2])  # MONAI logs a line before any config runs
    assert "DEMO" in lines[-1]
    (run,) = (clone / "runs").iterdir()
    photograph, label, _ = synthetic_fundus(999)
    assert dice(Segmenter(run)(photograph).mask, label) > 0.8
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=clone) == b""


def test_an_installed_copy_carries_its_models(clone, tmp_path):
    site = tmp_path / "site"
    installed = python(
        "-m", "pip", "install", "--no-deps", "--target", site, f"git+{clone.as_uri()}"
    )  # by way of a wheel
    assert installed.returncode == 0, installed.stderr

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site), "XDG_CACHE_HOME": str(tmp_path / "cache")}
        line = [sys.executable, site / "bin" / "monai-vessel", *arguments]
        return subprocess.check_output(line, cwd=tmp_path, env=environment, text=True)

    assert str(site / "monai_vessel" / "bundles" / "efdg") in run("models")
    run("segment", "--sample", "-o", "out", "--overlay")
    assert Image.open(tmp_path / "out" / "retina_overlay.jpg").size == (1411, 1411)
