"""Prepare a photograph for a network, and turn the network's output into masks. Arrays are NumPy's, rows first."""

from monai_vessel.imaging.findings import Findings
from monai_vessel.imaging.fov import find_fov
from monai_vessel.imaging.frame import Frame
from monai_vessel.imaging.pipeline import Pipeline, Prepared

__all__ = ["Findings", "Frame", "Pipeline", "Prepared", "find_fov"]
