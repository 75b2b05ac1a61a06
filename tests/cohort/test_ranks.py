"""Two real processes under torchrun, on loopback."""

import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch

from monai_vessel.data import write_synthetic_set
from tests.helpers import ROOT, TWO_RANKS, command, run_bundle, save, two_ranks

pytestmark = pytest.mark.slow


def files(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def test_segment_shares_a_folder_and_a_killed_ranks_work_is_completed(photograph, tmp_path):
    for number in range(15):
        save(tmp_path / "in" / f"{number:02}.jpg", np.roll(photograph, number, axis=1))
    command("segment", tmp_path / "in", "-o", tmp_path / "one", "--measure")
    arguments = ["segment", str(tmp_path / "in"), "-o", str(tmp_path / "two"), "--measure"]
    program = tmp_path / "rank.py"
    program.write_text(
        "import os, pathlib\nfrom monai_vessel.cli import app\n"
        f"pathlib.Path({str(tmp_path)!r}, os.environ['RANK']).write_text(str(os.getpid()))\napp()"
    )
    with subprocess.Popen([sys.executable, *TWO_RANKS, program, *arguments], cwd=ROOT) as launcher:
        while not (tmp_path / "two" / "01_mask.png").exists():
            assert launcher.poll() is None
            time.sleep(0.01)
        os.kill(int((tmp_path / "1").read_text()), signal.SIGKILL)
    assert launcher.returncode != 0
    assert not {"13_mask.png", "measurements.csv"} & set(files(tmp_path / "two"))
    result = two_ranks("-m", "monai_vessel", *arguments)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("up to date") == 1
    assert files(tmp_path / "two") == files(tmp_path / "one")


def test_evaluation_of_an_odd_number_equals_one_processs(small_bundle, tmp_path):
    data = write_synthetic_set(tmp_path / "data", 3, shape=(150, 170))
    run_bundle("evaluation", small_bundle, dataset_dir=data, output_dir=tmp_path / "one")
    configs = [str(small_bundle / "configs" / name) for name in ("evaluate.json", "multi_gpu_train.json")]
    options = ["--config_file", configs, "--dataset_dir", data, "--output_dir", tmp_path / "two"]
    result = two_ranks("-m", "monai.bundle", "run", "evaluation", *options)
    assert result.returncode == 0, result.stderr
    one, two = (json.loads((tmp_path / name / "scores.json").read_text()) for name in ("one", "two"))
    for ours, theirs in zip([one["pooled"], *one["images"]], [two["pooled"], *two["images"]], strict=True):
        assert ours == pytest.approx(theirs, abs=1e-5)


def test_both_ranks_end_training_with_the_saved_weights(labelled, tmp_path):
    configs = [f"bundles/general/configs/{name}.json" for name in ("train", "multi_gpu_train")]
    keep = f"$torch.save(@network_def.state_dict(), '{tmp_path}/rank' + str(torch.distributed.get_rank()))"
    options = ["--dataset_dir", labelled, "--output_dir", tmp_path / "runs", "--epochs", 1, "--steps_per_epoch", 3]
    options += ["--device", "cpu", "--never_worse", False]  # three steps may not beat the starting weights
    result = two_ranks(
        "-m", "monai.bundle", "run", "training", "--config_file", configs, *options, "--finalize", [keep]
    )
    assert result.returncode == 0, result.stderr
    (run,) = (tmp_path / "runs").iterdir()
    for rank in ("rank0", "rank1"):
        torch.testing.assert_close(torch.load(tmp_path / rank), torch.load(run / "models" / "model.pt"), atol=0, rtol=0)
    assert "parallel" not in (run / "configs" / "train.json").read_text()


# A thread of the group that was used last can abort its process, if the group is still alive when Python exits.
WATCHED = """
import atexit, os, runpy, sys, weakref
from torch import distributed

def watched(collective):
    def call(*arguments, **options):
        used.append(weakref.ref(options.get("group") or distributed.group.WORLD))
        return collective(*arguments, **options)
    return call

used = []
for name in ("all_gather_object", "all_reduce"):
    setattr(distributed, name, watched(getattr(distributed, name)))
atexit.register(lambda: os.write(1, b"group freed" if used[-1]() is None else b"group alive"))
runpy.run_module(sys.argv.pop(1), run_name="__main__")
"""


@pytest.mark.parametrize("job", ["segment", "train", "evaluate"])
def test_a_job_frees_its_process_group_before_python_exits(job, small_bundle, tmp_path):
    data = write_synthetic_set(tmp_path / "data", 3, shape=(150, 170))
    (program := tmp_path / "watched.py").write_text(WATCHED)
    configs = [str(small_bundle / "configs" / f"{name}.json") for name in (job, "multi_gpu_train")]
    line = ["monai.bundle", "run", "--config_file", configs, "--dataset_dir", data, "--output_dir", tmp_path / "out"]
    line += ["--epochs", 1, "--steps_per_epoch", 2] * (job == "train")
    if job == "segment":
        line = ["monai_vessel", "segment", data / "images", "-o", tmp_path / "out"]
    result = two_ranks(program, *line)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("group freed") == 2
