"""Photographs as NumPy arrays, rows first. Nothing here imports torch or MONAI."""

from monai_vessel.imaging.fov import find_fov
from monai_vessel.imaging.frame import Frame
from monai_vessel.imaging.pipeline import Pipeline
from monai_vessel.imaging.read import read_label, read_mask, read_photograph

__all__ = ["Frame", "Pipeline", "find_fov", "read_label", "read_mask", "read_photograph"]
