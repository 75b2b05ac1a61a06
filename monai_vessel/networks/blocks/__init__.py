"""Reusable blocks, one mechanism a file. EFDG-UNet's take 2D or 3D feature maps, and GCC-UNet's 2D."""

from monai_vessel.networks.blocks.agrb import AGRB, UpAGRB
from monai_vessel.networks.blocks.bga import BGA, CGA, SGA
from monai_vessel.networks.blocks.capsule import CapsuleConv, GraphCapsuleConv
from monai_vessel.networks.blocks.fn_hub import FNHub
from monai_vessel.networks.blocks.graph import ChannelGraph, GraphConv
from monai_vessel.networks.blocks.msgf import MSGF
from monai_vessel.networks.blocks.pfam import PFAM
from monai_vessel.networks.blocks.sgaf import SGAF
from monai_vessel.networks.blocks.transformer import TransformerLayer

__all__ = [
    "AGRB",
    "BGA",
    "CGA",
    "MSGF",
    "PFAM",
    "SGA",
    "SGAF",
    "CapsuleConv",
    "ChannelGraph",
    "FNHub",
    "GraphCapsuleConv",
    "GraphConv",
    "TransformerLayer",
    "UpAGRB",
]
