"""Every ratio of docs/performance.md, side by side: python -m tests.benchmarks.ratios --help"""

import argparse
import logging
import shlex
import subprocess
import sys
import time
import warnings
from functools import partial
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from monai_vessel import Segmenter
from monai_vessel.data import find_cases, for_scoring, for_training
from monai_vessel.formats import read_label, read_photograph
from monai_vessel.threads import keep_freed_memory
from tests.benchmarks.timing import side_by_side
from tests.helpers import assessed, dice

SEGMENT = f"{shlex.quote(sys.executable)} -m monai_vessel segment {{input}} -o {{output}} --device cpu"
# A process's peak memory starts at its parent's. So a small process starts the command, and reports on it.
LAUNCHER = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"""
HELD_OUT = ["13l", "13r", "14l", "14r", "15_dr", "15_g", "15_h", "fives/3_a", "fives/4_a", "fives/5_a"]


def run(command, **fields):
    """The seconds and the peak megabytes of a command."""
    line = [word.format(**fields) for word in shlex.split(command)]
    return tuple(map(float, subprocess.check_output([sys.executable, "-S", "-c", LAUNCHER, *line]).split()))


def run_on(command, photographs, count):
    with TemporaryDirectory() as folder, TemporaryDirectory() as output:
        for number, path in zip(range(count), cycle(photographs)):
            Path(folder, f"{number}{path.suffix}").symlink_to(path.resolve())
        return run(command, input=folder, output=output)


def warm_seconds(command, photographs, count):
    """Seconds a photograph, less the process's start: a run on count + 1 less a run on one."""
    one = min(run_on(command, photographs, 1)[0] for _ in range(2))
    return (run_on(command, photographs, count + 1)[0] - one) / count


def in_turns(paths, *commands):
    """The median warm seconds of each (command, count), over three rounds, so that a drifting machine favours none."""
    return np.median([[warm_seconds(command, paths, count) for command, count in commands] for _ in range(3)], axis=0)


def photographs(folder):
    return [case.image for case in find_cases(folder)]


def peer(options):
    for name, folder, count in (("DRIVE", options.drive, 12), ("HRF", options.data / "HRF", 5)):
        ours, *others = in_turns(photographs(folder), (SEGMENT, 10 * count), *((each, count) for each in options.peer))
        print(f"{name}: general takes {ours:.3f} s a photograph")
        for command, theirs in zip(options.peer, others, strict=True):
            print(f"  {theirs / ours:.1f}x: {theirs:.2f} s for {command}")


def earlier(options):
    for folder, count in (("CHASE_DB1", 56), ("HRF", 42)) if options.earlier else ():
        ours, theirs = in_turns(photographs(options.data / folder), (SEGMENT, count), (options.earlier, count))
        print(f"{folder}: {ours:.3f} s a photograph, {theirs / ours:.2f}x the earlier release's {theirs:.3f} s")


def anatomy(options):
    for name, folder, count in (("DRIVE", options.drive, 12), ("HRF", options.data / "HRF", 5)):
        peers = [(options.peer_anatomy, count)] if options.peer_anatomy else []
        ours, *others = in_turns(photographs(folder), (f"{SEGMENT} --anatomy", 4 * count), *peers)
        print(f"{name}: --anatomy takes {ours:.3f} s a photograph")
        for theirs in others:
            print(f"  {theirs / ours:.1f}x: {theirs:.2f} s for the peer")
    peak = run_on(f"{SEGMENT} --anatomy", photographs(folder), 42)[1]
    print(f"42 HRF photographs: {peak:.0f} MB at the peak")


def start(options):
    ours, torch = side_by_side(
        partial(run_on, SEGMENT, photographs(options.drive), 1), partial(run, f"{sys.executable} -c 'import torch'")
    )
    print(f"a whole process on one photograph: {ours:.2f} s, {ours / torch:.2f} of importing torch ({torch:.2f} s)")


def memory(options):
    for count in (100, 1000):
        seconds, peak = run_on(SEGMENT, photographs(options.data / "HRF"), count)
        print(f"{count} HRF photographs: {peak:.0f} MB at the peak, {seconds:.0f} s")


def tiles(options):
    import torch
    from monai.inferers import SlidingWindowInferer

    cases = for_training(find_cases(options.data), "all", validation=HELD_OUT)[1][::2]
    device = options.device
    for name in ("general", "efdg", "gcc"):
        segmenter, results = Segmenter(name, device=device), []
        network, pipeline = segmenter.bundle.network().to(device), segmenter.pipeline
        overlaps = (pipeline.overlap, 0.5)

        @torch.no_grad()
        def plain(photograph, overlap, network=network, pipeline=pipeline):
            picture, _, frame = pipeline.prepare(photograph)
            inputs = torch.from_numpy(picture.T.copy())[None].to(device)
            with torch.autocast(device, enabled=device == "cuda"):
                logits = SlidingWindowInferer(pipeline.tile, 16, overlap)(inputs, network)
            return pipeline.decode(logits[0].float().cpu().numpy(), frame).masks["vessel"]

        for case in cases * 2:  # the first round warms up
            photograph, label, times = read_photograph(case.image), read_label(case.label), [time.perf_counter()]
            for method in (
                lambda pixels, ours=segmenter: ours(pixels).mask,
                *(partial(plain, overlap=o) for o in overlaps),
            ):
                results.append((dice(method(photograph), label), time.perf_counter() - times[-1]))
                times.append(time.perf_counter())
        (f1, ours), *others = np.reshape(results, (2, -1, 3, 2))[1].mean(axis=0)
        print(f"{name}: {ours:.3f} s, F1 {f1:.4f}")
        for overlap, (plain_f1, theirs) in zip(overlaps, others, strict=True):
            print(f"  {theirs / ours:.1f}x plain MONAI at an overlap of {overlap}: {theirs:.3f} s, F1 {plain_f1:.4f}")


def training(options):
    from tests.benchmarks.training import bundle_step, plain_step

    folder, device = options.data / "CHASE_DB1", options.device
    cases = for_scoring(find_cases(folder), part="validation")
    steps = {"general": 20, "efdg": 8, "gcc": 8} if device == "cpu" else dict.fromkeys(("general", "efdg", "gcc"), 64)
    plain = {name: plain_step(name, cases, steps[name], device) for name in steps}
    keep_freed_memory()  # as our training command does. It cannot be undone, so plain MONAI goes first
    for name, theirs in plain.items():
        ours, batch = bundle_step(name, folder, steps[name], device)
        print(f"{name}: {batch / ours:.0f} patches a second, {theirs / ours:.1f}x plain MONAI with four a picture")


def measuring(options):
    for folder in (options.drive, options.data / "CHASE_DB1", options.data / "HRF"):
        segmenter, path = Segmenter(device="cpu"), photographs(folder)[-1]
        seen = segmenter(path)
        measure = partial(assessed, seen)
        ours, segmenting = side_by_side(measure, partial(segmenter, path))
        print(f"{seen.mask.size / 1e6:.1f} megapixels: measuring {ours:.3f} s, segmenting {segmenting:.3f} s")


if __name__ == "__main__":
    sections = {
        section.__name__: section for section in (peer, earlier, anatomy, start, memory, tiles, training, measuring)
    }
    parser = argparse.ArgumentParser()
    parser.add_argument("--drive", type=Path, required=True)
    parser.add_argument("--data", type=Path, required=True, help="the folder of CHASE_DB1, HRF and FIVES")
    parser.add_argument("--peer", action="append", default=[], help="a command that segments {input} into {output}")
    parser.add_argument("--peer-anatomy", help="a command that finds arteries and veins in {input}, into {output}")
    parser.add_argument("--earlier", help="an earlier release's command that segments {input} into {output}")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="for `tiles` and `training`")
    parser.add_argument("--only", nargs="+", choices=sections, default=sections)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    for section in arguments.only:
        sections[section](arguments)
