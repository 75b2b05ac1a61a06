"""Load a network's weights, and run it the fast way for its device."""

from pathlib import Path

import torch
from torch import nn

from monai_vessel.errors import VesselError


def choose_device(name: str | torch.device = "auto") -> torch.device:
    """The device of that name; ``auto`` is CUDA where there is one, and else the CPU."""
    try:
        device = torch.device(("cuda" if torch.cuda.is_available() else "cpu") if name == "auto" else name)
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError) as error:
        raise VesselError(f"The device '{name}' cannot be used: {str(error).splitlines()[0]}") from error
    return device


def place(network: nn.Module, device: str | torch.device) -> nn.Module:
    """Move a 2D network to a device, in the channels-last layout that convolutions are fastest in."""
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def cpu_has_bfloat16() -> bool:
    """Whether the processor computes in bfloat16 itself. Emulated, it is slower than float32."""
    return bool(torch.cpu._is_avx512_bf16_supported())


def forward(network: nn.Module, inputs: torch.Tensor, mixed_precision: bool) -> torch.Tensor:
    """Float32 logits. Mixed precision is float16 on CUDA, and bfloat16 on a CPU that has it."""
    kind = inputs.device.type
    # Every operation on a MetaTensor copies its metadata, which costs more than a small convolution.
    plain = inputs.as_subclass(torch.Tensor).contiguous(memory_format=torch.channels_last)
    if mixed_precision and (kind == "cuda" or (kind == "cpu" and cpu_has_bfloat16())):
        with torch.autocast(kind):
            return network(plain).float()
    return network(plain)


def load_weights(network: nn.Module, path: str | Path, advice: str = "") -> nn.Module:
    """Load a state dict strictly, and without running any code from the file."""
    try:
        weights = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # torch has an exception for each way that a file can be bad
        raise VesselError(f"Cannot read the weights {path}: the file is missing or damaged.") from error
    try:
        network.load_state_dict(weights)
    except (RuntimeError, TypeError) as error:
        raise VesselError(f"The weights {path} do not fit this {type(network).__name__}. {advice}".strip()) from error
    return network
