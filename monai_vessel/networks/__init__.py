"""Networks. Importing this module lets a bundle config name them without their path."""

from monai_vessel.networks.nets.efdg_unet import EFDGUNet
from monai_vessel.networks.nets.gcc_unet import GCCUNet
from monai_vessel.networks.nets.lean_unet import LeanUNet

__all__ = ["EFDGUNet", "GCCUNet", "LeanUNet"]
