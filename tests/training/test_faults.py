"""The real command, stopped as machines stop it."""

import errno
import json
import random
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest
import torch

from monai_vessel import Segmenter
from monai_vessel.errors import user_error
from tests.helpers import run_bundle

SETTINGS = {"epochs": 24, "steps_per_epoch": 1, "batch_size": 2, "val_interval": 4, "pipeline#diameter": 96}


def history(run):
    return json.loads((run / "run.json").read_text())["history"] if (run / "run.json").exists() else []


def stop(line, runs, epochs, how):
    """Send a signal at some moment after so many epochs, and return what the command said."""
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background job would ignore it
    process = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, preexec_fn=heed)
    while process.poll() is None and not any(len(history(run)) >= epochs for run in runs.glob("*")):
        time.sleep(0.005)
    time.sleep(random.Random(epochs).uniform(0, 0.1))
    process.send_signal(how)
    said = process.communicate()[1]
    assert process.returncode != 0
    return said


@pytest.mark.slow
def test_training_that_is_killed_and_interrupted_ends_as_if_it_had_not_been(small_bundle, labelled, tmp_path):
    training = [sys.executable, "-m", "monai.bundle", "run", "training", "--config_file"]
    start = [*training, small_bundle / "configs" / "train.json", "--dataset_dir", labelled]
    start += [f"--{name}={value}" for name, value in SETTINGS.items()]
    subprocess.run([*start, "--output_dir", tmp_path / "whole"], check=True, capture_output=True)

    stop([*start, "--output_dir", tmp_path / "runs"], tmp_path / "runs", 2, signal.SIGKILL)
    (run,), (whole,) = (tmp_path / "runs").iterdir(), (tmp_path / "whole").iterdir()
    resume = [*training, run / "configs" / "train.json", "--resume", run]
    said = stop(resume, run.parent, len(history(run)) + 2, signal.SIGINT)
    assert said.splitlines()[-1] == "interrupted"
    assert "Traceback" not in said
    (run / "checkpoints" / ".half.part").write_bytes(b"PK")
    subprocess.run(resume, check=True, capture_output=True)

    assert history(run) == history(whole)
    assert Segmenter(run).digest == Segmenter(whole).digest


def test_a_full_disk_is_named_and_keeps_the_finished_epochs(small_bundle, labelled, tmp_path, monkeypatch):
    write = Path.write_bytes

    def filling(path, content):
        if any(history(run) for run in tmp_path.iterdir()):
            write(path, content[:100])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    with monkeypatch.context() as patch, pytest.raises(RuntimeError) as caught:
        patch.setattr(Path, "write_bytes", filling)
        run_bundle("training", small_bundle, dataset_dir=labelled, output_dir=tmp_path, **SETTINGS | {"epochs": 2})
    assert "No space left on device. Earlier epochs are kept" in str(user_error(caught.value))
    (run,) = tmp_path.iterdir()
    assert len(torch.load(run / "checkpoints" / "last.pt")["record"]["history"]) == 1
    run_bundle("training", run, resume=run)
    assert len(history(run)) == 2
