"""What one more photograph costs in a large results folder: python -m tests.benchmarks.adding COUNT [DIAMETER]

The photographs are small and synthetic, and a DIAMETER below 768 shrinks the default model's working grid. Both make
the first run cheaper, as leaving out the anatomy does, and so the ratio harder to reach.
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from monai_vessel import Segmenter
from monai_vessel.data import synthetic_fundus
from tests.helpers import save, shrunk_bundle, table

if __name__ == "__main__":
    count, diameter, *_ = map(int, [*sys.argv[1:], 768])
    with TemporaryDirectory() as scratch:
        photographs, out = Path(scratch, "photographs"), Path(scratch, "out")
        eyes = [save(Path(scratch, "eye.jpg"), synthetic_fundus(seed).photograph).read_bytes() for seed in range(20)]
        photographs.mkdir()
        model = shrunk_bundle("general", Path(scratch, "model"), diameter=diameter, tile=diameter + 32)
        Segmenter(model)  # exports it

        def add(number):
            (path := photographs / f"{number}.jpg").write_bytes(eyes[number % 20] + b"%d" % number)  # no twins
            return path

        def seconds(given, options=("--report", "--no-anatomy")):
            start, line = time.perf_counter(), [sys.executable, "-m", "monai_vessel", "segment", given, "-o", out]
            subprocess.run([*line, *options, "--model", model], check=True, stderr=subprocess.DEVNULL)
            return time.perf_counter() - start

        for number in range(count):
            add(number)
        first = seconds(photographs)
        alone, with_all = seconds(add(count)), seconds(add(count + 1).parent)
        bare = seconds(add(count + 2), options=())
        assert len(table(out / "measurements.csv")) == count + 3
    print(f"first run {first:.0f} s; one more, named alone: {alone:.1f} s (1/{first / alone:.0f});", end=" ")
    print(f"with its whole folder: {with_all:.1f} s (1/{first / with_all:.0f});", end=" ")
    print(f"alone and without options: {bare:.1f} s (1/{first / bare:.0f})")
