"""Which photographs get `no retina`, or are refused: python -m tests.benchmarks.retinas FOLDER..."""

import sys
from pathlib import Path

from monai_vessel import Segmenter
from monai_vessel.errors import VesselError
from monai_vessel.formats.files import find_pictures
from monai_vessel.morphometry.quality import verdict
from monai_vessel.threads import in_threads

if __name__ == "__main__":
    segmenter = Segmenter()

    def objection(path):
        try:
            seen = segmenter(path)
        except VesselError as error:
            return str(error)
        row = verdict({"density": seen.mask.sum() / seen.fov.sum(), "density_region": "fov"}, seen.shows_retina)
        return row["status"] == "no retina" and f"{path}: {row['message']}"

    for folder in map(Path, sys.argv[1:]):
        paths = [path for path in find_pictures(folder) if path.suffix.lower() != ".png"]  # those are labels
        refused = list(filter(None, in_threads(objection, paths)))
        print(f"{folder}: {len(paths) - len(refused)} of {len(paths)} pass", *refused, sep="\n  ", flush=True)
