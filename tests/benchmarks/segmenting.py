"""Seconds a photograph through each interface, file to mask file: python -m tests.benchmarks.segmenting"""

import logging
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import torch
from monai.bundle import ConfigWorkflow
from monai.inferers import SlidingWindowInferer

from monai_vessel import Segmenter
from monai_vessel.data import sample_photograph
from monai_vessel.imaging import read_photograph
from monai_vessel.inference.batch import segment_all
from monai_vessel.inference.bundle import shipped_bundles
from monai_vessel.inference.outputs import plan
from tests.benchmarks.timing import side_by_side
from tests.helpers import python, save


def compare(name, root, photograph, out):
    segmenter = Segmenter(name, device="cpu")
    settings = {
        "bundle_root": str(root),
        "dataset_dir": str(photograph.parent),
        "output_dir": str(out),
        "device": "cpu",
    }
    workflow = ConfigWorkflow(
        str(root / "configs" / "inference.json"), workflow_type="infer", logging_file=False, **settings
    )
    workflow.initialize()
    network, picture = segmenter.bundle.network(), segmenter.pipeline.prepare(read_photograph(photograph)).picture
    times = side_by_side(
        lambda: list(segment_all(segmenter, plan([photograph], out), overwrite=True)),
        partial(
            python, "-m", "monai_vessel", "segment", photograph, "-o", out, "--model", name, "--overwrite", check=True
        ),
        workflow.run,
        torch.no_grad()(lambda: SlidingWindowInferer(48, 16, 0.5)(torch.from_numpy(picture)[None, None], network)),
        repeats=2,
    )
    labels = ("Segmenter, warm", "whole command", "bundle, warm", "SlidingWindowInferer alone")
    print(name, photograph.stem, *(f"| {label} {time:.2f} s" for label, time in zip(labels, times, strict=True)))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    with TemporaryDirectory() as scratch:
        for side in (600, 4000):
            pixels = cv2.resize(read_photograph(sample_photograph()), (side, side))
            path = save(Path(scratch, str(side), f"{side}px.jpg"), pixels, quality=95)
            for model in shipped_bundles().items():
                compare(*model, path, Path(scratch, "out"))
