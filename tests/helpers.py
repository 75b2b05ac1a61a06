import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from typer.testing import CliRunner

from monai_vessel.cli import app
from monai_vessel.imaging import Pipeline

ROOT = Path(__file__).parents[1]
LOOPBACK = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
TWO_RANKS = ["-m", "torch.distributed.run", "--nproc_per_node=2", *LOOPBACK]
TABLES = {"measurements.csv", "measurements_dictionary.csv", "measurements_methods.txt"}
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


def files(folder):
    """The content of every file below a folder that is not hidden."""
    paths = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    return {path.as_posix(): (folder / path).read_bytes() for path in paths if "/." not in f"/{path.as_posix()}"}


def table(path):
    with open(path, encoding="utf-8", newline="") as file:
        return {row["file"]: row for row in csv.DictReader(file)}


def assessed(seen):
    """The row that `segment --measure` gives a `Segmenter`'s result."""
    from monai_vessel.imaging.landmarks import disc_of
    from monai_vessel.morphometry import measure
    from monai_vessel.morphometry.quality import verdict
    from monai_vessel.morphometry.signals import signals

    disc = disc_of(seen.masks["disc"], seen.fov) if "disc" in seen.masks else None
    values = measure(seen.masks, seen.fov).summary | signals(seen.photograph, seen.fov, disc)
    return verdict(values, seen.shows_retina)


def shrunk_bundle(name, root, **pipeline):
    shutil.copytree(ROOT / "bundles" / name, root)
    path = root / "configs" / "pipeline.json"
    path.write_text(Pipeline.load(path, **pipeline).to_json())
    for config in ("train", "inference", "evaluate"):
        path = root / "configs" / f"{config}.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | {"bundle_root": str(root)}))
    return root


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
