"""The sample photograph."""

from importlib.resources import files
from pathlib import Path


def sample_photograph() -> Path:
    """A healthy left eye, by Mikael Häggström (CC0). It is installed with scikit-image, so nothing is downloaded."""
    return Path(str(files("skimage") / "data" / "retina.jpg"))
