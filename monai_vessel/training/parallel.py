"""Train and evaluate under ``torchrun``."""

import os

import torch
from torch import distributed, nn

from monai_vessel.training.config import running_config


def join() -> torch.device:
    """Join the process group, once, and return this process's device: a GPU with NCCL, or else the CPU with gloo."""
    on_gpu = torch.cuda.is_available()
    device = torch.device(f"cuda:{os.environ['LOCAL_RANK']}" if on_gpu else "cpu")
    if not distributed.is_initialized():
        if on_gpu:
            torch.cuda.set_device(device)
        distributed.init_process_group("nccl" if on_gpu else "gloo")
    return device


def replicate(network: nn.Module) -> nn.Module:
    """Average a network's gradients over the processes. Attention that starts late has none at first."""
    if "train" not in running_config():
        return network  # in evaluation, each process goes through its own photographs
    return nn.parallel.DistributedDataParallel(network, find_unused_parameters=True)
