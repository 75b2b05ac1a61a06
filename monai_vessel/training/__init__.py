"""What the bundles' training needs beyond MONAI's engines."""

from monai_vessel.training.appearance import RandAppearanced
from monai_vessel.training.command_line import check_command_line, run_engine
from monai_vessel.training.config import is_demo, running_config
from monai_vessel.training.consistency import ConsistencyLoss, TwinInferer
from monai_vessel.training.data import TrainingData, worker_start_method
from monai_vessel.training.degrade import RandDegraded
from monai_vessel.training.muon import Muon
from monai_vessel.training.patches import RandPatchd
from monai_vessel.training.progress import Progress
from monai_vessel.training.run import Run, announce
from monai_vessel.training.selector_loss import SelectorLoss
from monai_vessel.training.steps import (
    CosineSchedule,
    LateAttention,
    PatchInferer,
    PlateauSchedule,
    SeedEachEpoch,
    StopOnNaN,
)
from monai_vessel.training.structure_loss import StructureLoss, VesselClassLoss
from monai_vessel.training.views import RandViewd

__all__ = [
    "ConsistencyLoss",
    "CosineSchedule",
    "LateAttention",
    "Muon",
    "PatchInferer",
    "PlateauSchedule",
    "Progress",
    "RandAppearanced",
    "RandDegraded",
    "RandPatchd",
    "RandViewd",
    "Run",
    "SeedEachEpoch",
    "SelectorLoss",
    "StopOnNaN",
    "StructureLoss",
    "TrainingData",
    "TwinInferer",
    "VesselClassLoss",
    "announce",
    "check_command_line",
    "is_demo",
    "run_engine",
    "running_config",
    "worker_start_method",
]
