"""Data sets: layouts, pairing, splits, downloads and synthetic photographs."""

from monai_vessel.data.cases import Case, find_cases, gather_cases, listed_cases
from monai_vessel.data.catalogue import public_set, public_sets
from monai_vessel.data.sample import sample_photograph
from monai_vessel.data.splits import for_scoring, for_training
from monai_vessel.data.synthetic import synthetic_fundus, write_synthetic_set

__all__ = [
    "Case",
    "find_cases",
    "for_scoring",
    "for_training",
    "gather_cases",
    "listed_cases",
    "public_set",
    "public_sets",
    "sample_photograph",
    "synthetic_fundus",
    "write_synthetic_set",
]
