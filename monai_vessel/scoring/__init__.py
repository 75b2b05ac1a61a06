"""Scores of predictions against labels, on NumPy arrays, rows first. ``metrics`` wraps them for MONAI."""

from monai_vessel.scoring.tally import Tally

__all__ = ["Tally"]
