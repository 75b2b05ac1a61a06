"""Warm seconds a photograph, and peak memory, through each interface.

The interfaces take turns. Each figure is the median over the rounds, and a ratio is to the first interface in the
same round. Run `label` and `deploy` in their own environments, each after `command`.
"""

import argparse
import logging
import re
import shlex
import sys
import time
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from monai_vessel.formats import read_photograph
from monai_vessel.inference.bundle import Bundle
from tests.benchmarks.ratios import SEGMENT, run
from tests.dicom import photograph_file
from tests.helpers import save

LOOP = """import pathlib, sys, monai_vessel
segmenter, paths = monai_vessel.Segmenter(sys.argv[1]), pathlib.Path(sys.argv[2]).iterdir()
for result in segmenter.map(paths) if sys.argv[3] == "map" else map(segmenter, paths):
    pass"""
PYTHON = shlex.quote(sys.executable)
BUNDLE = (
    "--config_file {model}/configs/inference.json --bundle_root {model} --dataset_dir {input} --output_dir {output}"
)


def process(command, write=save):
    def measure(model, pixels, count, scratch):
        for folder, files in (("one", 1), ("many", count + 1)):
            for number in range(files):
                write(scratch / folder / f"{number}.jpg", pixels[:, number % 50 :][number // 50 :])  # no two are twins
        once = partial(run, command, model=Bundle(model).root)
        one = min(once(input=scratch / "one", output=scratch / f"out{n}")[0] for n in range(2))
        seconds, peak = once(input=scratch / "many", output=scratch / "out")
        return (seconds - one) / count, peak

    return measure


def label(model, pixels, count, scratch):
    from tests.hosts.test_label import SLICER, running

    with running(save(scratch / "studies" / "eye.jpg", pixels).parent) as server:
        server.client.infer(model, "eye", SLICER)
        start = time.perf_counter()
        for _ in range(count):
            Path(server.client.infer(model, "eye", SLICER)[0]).unlink()
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]
        return (time.perf_counter() - start) / count, int(peak) / 1024


COMMAND = SEGMENT + " --model {model}"
INTERFACES = {
    "command": process(COMMAND),
    **{option: process(f"{COMMAND} --{option}") for option in ("anatomy", "measure", "report")},
    **{way: process(f"{PYTHON} -c {shlex.quote(LOOP)} {{model}} {{input}} {way}") for way in ("loop", "map")},
    "bundle": process(f"{PYTHON} -m monai.bundle run inference {BUNDLE}"),
    "deploy": process(PYTHON + " -m monai_vessel.apps.deploy -i {input} -o {output} --model {model}", photograph_file),
    "label": label,
}


def measured(name, model, pixels, count):
    with TemporaryDirectory() as folder:
        return INTERFACES[name](model, pixels, count, Path(folder))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("photograph")
    parser.add_argument("width", type=int, help="to which the photograph is resized")
    parser.add_argument("count", type=int, help="of files")
    parser.add_argument("names", nargs="+", choices=INTERFACES)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    original = read_photograph(options.photograph)
    size = options.width, options.width * len(original) // original.shape[1]
    job = options.model, cv2.resize(original, size, interpolation=cv2.INTER_AREA), options.count
    seconds, peaks = np.transpose([[measured(name, *job) for name in options.names] for _ in range(options.rounds)])
    for name, own, peak, ratios in zip(options.names, seconds, peaks, seconds / seconds[0], strict=True):
        print(f"{name}: {np.median(own):.3f} s, {np.median(peak):.0f} MB, {np.median(ratios):.2f}x", end=" ")
        print(f"({ratios.min():.2f} to {ratios.max():.2f})")
