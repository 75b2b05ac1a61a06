"""Warm seconds a photograph, and peak memory, through each interface.

python -m tests.benchmarks.interfaces MODEL PHOTOGRAPH WIDTH,... COUNT INTERFACE...
Run `label` and `deploy` in their own environments, each together with `command`.
"""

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

from monai_vessel.formats import read_photograph
from monai_vessel.inference.bundle import Bundle
from tests.benchmarks.ratios import LAUNCHER, SEGMENT, run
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
        once = partial(run, f"{LAUNCHER} {command}", model=Bundle(model).root)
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

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    model, path, widths, count, *names = sys.argv[1:]
    original = read_photograph(path)
    for width in map(int, widths.split(",")):
        resized = cv2.resize(
            original, (width, width * len(original) // original.shape[1]), interpolation=cv2.INTER_AREA
        )
        for name in names:
            with TemporaryDirectory() as folder:
                seconds, peak = INTERFACES[name](model, resized, int(count), Path(folder))
            print(f"{width} px, {name}: {seconds:.3f} s, {peak:.0f} MB", flush=True)
