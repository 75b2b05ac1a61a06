"""Warm seconds a photograph through each interface.

python -m tests.benchmarks.interfaces MODEL PHOTOGRAPH WIDTH,... COUNT INTERFACE...
Run `label` and `deploy` in their own environments, each together with `command`.
"""

import logging
import shlex
import shutil
import sys
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from monai_vessel import Segmenter
from monai_vessel.formats import read_photograph
from monai_vessel.inference.bundle import Bundle
from tests.benchmarks.ratios import SEGMENT, run
from tests.dicom import photograph_file
from tests.helpers import save


def timed(function, items):
    function(items[0])
    start = time.perf_counter()
    for item in items:
        function(item)
    return (time.perf_counter() - start) / len(items)


def process(command, write=save):
    def seconds(model, pixels, count, scratch):
        for folder, files in (("one", 1), ("many", count + 1)):
            for number in range(files):
                write(scratch / folder / f"{number}.jpg", pixels)
        line = f"{command} --model {shlex.quote(str(Bundle(model).root))}"
        one = min(run(line, input=scratch / "one", output=scratch / f"out{n}")[0] for n in range(2))
        return (run(line, input=scratch / "many", output=scratch / "out")[0] - one) / count

    return seconds


def python(model, pixels, count, scratch):
    return timed(Segmenter(model), [save(scratch / "eye.jpg", pixels)] * count)


def bundle(model, pixels, count, scratch):
    from monai.bundle import ConfigWorkflow

    for number in range(count):
        save(scratch / "in" / f"{number}.jpg", pixels)
    folders = {
        "bundle_root": str(Bundle(model).root),
        "dataset_dir": str(scratch / "in"),
        "output_dir": str(scratch / "out"),
    }
    workflow = ConfigWorkflow(
        f"{Bundle(model).root}/configs/inference.json", workflow_type="infer", logging_file=False, **folders
    )
    workflow.initialize()
    return timed(lambda _: (workflow.run(), shutil.rmtree(scratch / "out")), [None]) / count


def label(model, pixels, count, scratch):
    from tests.hosts.test_label import SLICER, running

    with running(save(scratch / "studies" / "eye.jpg", pixels).parent) as server:
        return timed(lambda name: server.client.infer(model, name, SLICER), ["eye"] * count)


INTERFACES = {
    "command": process(SEGMENT),
    "measure": process(f"{SEGMENT} --measure"),
    "report": process(f"{SEGMENT} --report"),
    "deploy": process(f"{sys.executable} -m monai_vessel.apps.deploy -i {{input}} -o {{output}}", photograph_file),
    **{interface.__name__: interface for interface in (python, bundle, label)},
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
                seconds = INTERFACES[name](model, resized, int(count), Path(folder))
            print(f"{width} px, {name}: {seconds:.3f} s", flush=True)
