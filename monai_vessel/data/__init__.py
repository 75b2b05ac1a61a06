"""Data sets: layouts, pairing, splits, downloads and synthetic photographs."""

from monai_vessel.data.cases import Case, find_cases, gather_cases, listed_cases
from monai_vessel.data.catalogue import PublicSet, public_set, public_sets
from monai_vessel.data.sample import sample_photograph
from monai_vessel.data.splits import for_scoring, for_training
from monai_vessel.data.synthetic import (
    SyntheticAnatomy,
    SyntheticFundus,
    synthetic_anatomy,
    synthetic_fundus,
    write_synthetic_set,
)

__all__ = [
    "Case",
    "PublicSet",
    "SyntheticAnatomy",
    "SyntheticFundus",
    "find_cases",
    "for_scoring",
    "for_training",
    "gather_cases",
    "listed_cases",
    "public_set",
    "public_sets",
    "sample_photograph",
    "synthetic_anatomy",
    "synthetic_fundus",
    "write_synthetic_set",
]
