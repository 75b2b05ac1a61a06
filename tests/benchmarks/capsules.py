"""GC-Conv against the fastest form that holds its votes, and GCC-UNet's size: python -m tests.benchmarks.capsules"""

import resource
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import torch
from torch.utils.flop_counter import FlopCounterMode

from monai_vessel.networks import EFDGUNet, GCCUNet
from monai_vessel.networks.blocks import GraphCapsuleConv
from tests.benchmarks.timing import side_by_side
from tests.networks.votes import batched

STAGES = [(4, 48), (8, 24), (16, 12), (32, 6)]  # atoms and side in GCCUNet, on 48 x 48 patches
FORMS = [GraphCapsuleConv.forward, batched]


def case(atoms, side, batch=16):
    return GraphCapsuleConv(atoms, 4, atoms), torch.randn(batch, atoms, side, side, requires_grad=True)


def step(form, layer, x):
    form(layer, x).square().sum().backward()


def peak_megabytes(form, atoms, side):
    """How far one step raises the peak resident memory of a new process."""
    step(form, *case(atoms, 2, 1))
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    step(form, *case(atoms, side))
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def in_new_process(*arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(*arguments).result()


if __name__ == "__main__":
    # First, because a child starts with its parent's peak.
    peaks = [[in_new_process(peak_megabytes, form, *stage) for form in FORMS] for stage in STAGES]
    for (atoms, side), (lean, full) in zip(STAGES, peaks, strict=True):
        layer, x = case(atoms, side)
        torch.testing.assert_close(layer(x), batched(layer, x), atol=1e-4, rtol=1e-4)
        ours, theirs = side_by_side(*(partial(step, form, layer, x) for form in FORMS))
        print(f"{4 * atoms:3} channels, {side:2} px: {ours * 1e3:.0f} against {theirs * 1e3:.0f} ms", end="")
        print(f" ({theirs / ours:.1f}x), {lean:.0f} against {full:.0f} MB ({lean / full:.2f})")
    plain = GCCUNet(branches="local", bottleneck="none", multi_scale="none")
    for name, network in (("GCCUNet", GCCUNet()), ("its plain U-Net", plain), ("EFDGUNet", EFDGUNet())):
        with (
            FlopCounterMode(display=False) as counter,
            torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH),
        ):
            network.eval()(torch.zeros(1, 1, 48, 48))
        flops = counter.get_total_flops()
        print(f"{name}: {sum(p.numel() for p in network.parameters()):,} parameters, {flops / 1e9:.3f} GFLOP")
