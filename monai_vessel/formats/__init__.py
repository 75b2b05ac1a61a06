"""Read and write the files of photographs, labels and results. Arrays are NumPy's, rows first."""

from monai_vessel.formats.labels import Label
from monai_vessel.formats.read import read_label, read_mask, read_photograph

__all__ = ["Label", "read_label", "read_mask", "read_photograph"]
