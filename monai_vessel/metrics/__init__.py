"""The vessel scores as a MONAI metric and as ignite handlers."""

from monai_vessel.metrics.handlers import BestF1, VesselScores
from monai_vessel.metrics.vessel_metric import VesselMetric

__all__ = ["BestF1", "VesselMetric", "VesselScores"]
