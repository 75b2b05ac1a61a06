import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from typer.testing import CliRunner

from monai_vessel.cli import app

ROOT = Path(__file__).parents[1]
LOOPBACK = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
TWO_RANKS = ["-m", "torch.distributed.run", "--nproc_per_node=2", *LOOPBACK]
ALL_PURPOSE = ["general", "efdg", "gcc"]


def dice(a, b):
    a, b = np.asarray(a) > 0, np.asarray(b) > 0
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def command(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


def python(*arguments, cwd=ROOT, **options):
    line = [sys.executable, *map(str, arguments)]
    return subprocess.run(line, cwd=cwd, capture_output=True, text=True, timeout=900, **options)


def two_ranks(*arguments):
    return python(*TWO_RANKS, *arguments)


def run_bundle(verb, bundle, **overrides):
    from monai.bundle import run

    file = {"training": "train", "evaluation": "evaluate"}.get(verb, verb)
    overrides = {key: str(value) if isinstance(value, Path) else value for key, value in overrides.items()}
    run(verb, config_file=str(bundle / "configs" / f"{file}.json"), **overrides)
