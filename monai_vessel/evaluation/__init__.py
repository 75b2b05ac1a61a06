"""Score predictions against labels, as arrays or as folders, without torch. ``metrics`` wraps this for MONAI."""

from monai_vessel.evaluation.tally import Tally

__all__ = ["Tally"]
