"""Load a network's weights, and run it the fast way for its device."""

import logging
import warnings
from pathlib import Path

import torch
from torch import nn

from monai_vessel.errors import VesselError

__all__ = ["choose_device", "place"]

log = logging.getLogger(__name__)


def _prove(device: torch.device) -> None:
    """Run a kernel. Memory alone can be had on a GPU that the installed torch has no code for."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch would warn of an unsupported GPU in ten lines
        ones = torch.ones(1, 1, 3, 3, device=device)
        torch.nn.functional.conv2d(ones, ones).relu().item()


def choose_device(name: str | torch.device = "auto") -> torch.device:
    """The device of that name, once it has proved to work. ``auto`` is CUDA if that does, and else the CPU.

    Args:
        name: ``auto``, or any torch device.

    Raises:
        VesselError: if a device that was named cannot be used.
    """
    try:
        device = torch.device(("cuda" if torch.cuda.is_available() else "cpu") if name == "auto" else name)
        _prove(device)
    except (RuntimeError, AssertionError) as error:
        cause = str(error).splitlines()[0].partition(". ")[0]
        if name != "auto":
            raise VesselError(f"The device '{name}' cannot be used: {cause}") from error
        log.warning("Using the CPU, since the GPU cannot be used: %s", cause)
        return torch.device("cpu")
    return device


def device_of_process(name: str, local_rank: int) -> torch.device:
    """:func:`choose_device` under ``torchrun``: unless one GPU is named, the processes take the GPUs in turn."""
    device = choose_device(name)
    if device.type == "cuda" and device.index is None:
        return torch.device("cuda", local_rank % torch.cuda.device_count())
    return device


def place(network: nn.Module, device: str | torch.device) -> nn.Module:
    """Move a 2D network to a device, in the channels-last layout that convolutions are fastest in.

    Args:
        network: is moved in place, and returned.
        device: any torch device.
    """
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def cpu_has_bfloat16() -> bool:
    """Whether the processor computes in bfloat16 itself. Emulated, it is slower than float32."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def forward(network: nn.Module, inputs: torch.Tensor, mixed_precision: bool) -> torch.Tensor:
    """Float32 logits. Mixed precision is float16 on CUDA, and bfloat16 on a CPU that has it."""
    kind = inputs.device.type
    # Every operation on a MetaTensor copies its metadata, which costs more than a small convolution.
    plain = inputs.as_subclass(torch.Tensor).contiguous(memory_format=torch.channels_last)
    if mixed_precision and (kind == "cuda" or (kind == "cpu" and cpu_has_bfloat16())):
        with torch.autocast(kind):
            return network(plain).float()
    return network(plain)


def load_weights(network: nn.Module, path: str | Path, advice: str = "", *, any_channels: bool = False) -> nn.Module:
    """Load a state dict strictly, and without running any code from the file.

    Args:
        network: is changed in place, and returned.
        path: the file.
        advice: ends the message if the weights do not fit.
        any_channels: whether a layer with another number of input or output channels keeps its own weights.
    """
    try:
        weights = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # torch raises many kinds of exception for a damaged file
        raise VesselError(f"Cannot read the weights {path}: the file is missing or damaged.") from error
    if any_channels:
        own = network.state_dict()
        weights = {
            key: own[key] if key in own and own[key].shape != value.shape else value for key, value in weights.items()
        }
    try:
        network.load_state_dict(weights)
    except (RuntimeError, TypeError) as error:
        raise VesselError(f"The weights {path} do not fit this {type(network).__name__}. {advice}".strip()) from error
    return network
