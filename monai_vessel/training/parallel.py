"""Train and evaluate under ``torchrun``."""

import os

import torch
from torch import distributed, nn

from monai_vessel.errors import brief_errors
from monai_vessel.networks.running import device_of_process
from monai_vessel.training.config import running_config

__all__ = ["join", "replicate"]


def backend_for(name: str, device: torch.device) -> str:
    """NCCL if each process of this machine has a GPU of its own, which NCCL insists on, and else gloo."""
    has_own_gpu = ":" not in name and int(os.environ["LOCAL_WORLD_SIZE"]) <= torch.cuda.device_count()
    return "nccl" if device.type == "cuda" and has_own_gpu else "gloo"


@brief_errors()
def join() -> torch.device:
    """Join the process group, once, and return this process's device. The config's ``device`` may name one."""
    name = "auto" if (asked := str(running_config()["device"])).startswith("$") else asked
    device = device_of_process(name, int(os.environ["LOCAL_RANK"]))
    if not distributed.is_initialized():
        if device.type == "cuda":
            torch.cuda.set_device(device)
        distributed.init_process_group(backend_for(name, device))
    return device


def replicate(network: nn.Module) -> nn.Module:
    """Wrap a network so that its gradients are averaged over the processes. For evaluation it is left as it is.

    Args:
        network: on this process's device. Some parameters may get no gradient, as attention that starts late does.
    """
    if "train" not in running_config():
        return network  # in evaluation, each process goes through its own photographs
    # The wrapper keeps its group's threads alive, and one that still frees a tensor while Python exits aborts the
    # process. So it gets a group of its own, and the default one, which is used last, can be destroyed.
    return nn.parallel.DistributedDataParallel(
        network, process_group=distributed.new_group(), find_unused_parameters=True
    )
