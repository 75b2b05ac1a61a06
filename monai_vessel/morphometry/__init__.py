"""From masks to centre lines and to measurements. NumPy arrays only, rows first."""

from monai_vessel.morphometry.measures import COLUMNS, Measurements, measure

__all__ = ["COLUMNS", "Measurements", "measure"]
