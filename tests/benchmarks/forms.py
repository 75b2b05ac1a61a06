"""Dice against the clean file's mask: python -m tests.benchmarks.forms MODEL [PHOTOGRAPH...]"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from monai_vessel import Segmenter
from monai_vessel.data import sample_photograph
from tests.alterations import ALTERATIONS
from tests.forms import LOSSY
from tests.helpers import dice

if __name__ == "__main__":
    segmenter = Segmenter(sys.argv[1])
    for path in [sample_photograph(), *map(Path, sys.argv[2:])]:
        clean, scores = segmenter(path), {}
        with TemporaryDirectory() as folder:
            for form in ("jpeg", "cmyk jpeg", "lossy webp", "jpeg dicom", "gif"):
                scores[form] = dice(segmenter(LOSSY[form](Path(folder), clean.photograph)).mask, clean.mask)
        for form in ("white surround", "black padding", "text", "red-free"):
            altered = ALTERATIONS[form](clean.photograph, clean.fov)[0]
            scores[form] = dice(segmenter(altered).mask, ALTERATIONS[form](clean.photograph, clean.mask)[1])
        print(path.name, *(f"| {form} {score:.3f}" for form, score in scores.items()), flush=True)
