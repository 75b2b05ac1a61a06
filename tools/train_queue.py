"""Train bundles and ablation tables, one after another, on one core. Run the same command again to go on.

    python -m tools.train_queue WORK --data DATA --drive DRIVE --stare STARE [JOB...]

A job is a bundle's name, or ``ablate_`` and a table's. Queues that share ``WORK`` share its jobs, so start one for each
core to spare. Run it from a clone of its own: a run cannot be resumed once its config has changed.
"""

import argparse
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from monai_vessel.training.run_folder import begun_run
from tools.recipes import ABLATION_STEPS, BUNDLES

ROOT = Path(__file__).parents[1]
JOBS = [*(name for name in BUNDLES if name.startswith(("efdg", "gcc"))), "ablate_efdg", "ablate_gcc_9"]
# With the last two, glibc keeps freed memory for the next step, which saves about a tenth of the time.
ONE_CORE = {"OMP_NUM_THREADS": "1", "MALLOC_MMAP_THRESHOLD_": "2000000000", "MALLOC_TRIM_THRESHOLD_": "4000000000"}


def arguments_of(job: str, work: Path, folders: dict[str | None, Path]) -> list[object]:
    """What Python is given to start a job, or to go on with it. ``folders`` holds each bundle's ``data_set``."""
    if job.startswith("ablate_"):
        options = ["--dataset-dir", folders["drive"], "-o", work / "ablations", "--steps", ABLATION_STEPS]
        return ["-m", "monai_vessel", "ablate", job.removeprefix("ablate_"), *options]
    training = ["-m", "monai.bundle", "run", "training", "--config_file"]
    if run := begun_run(work / job):
        return [*training, run / "configs" / "train.json", "--resume", run]
    names = ["train", *({"train_release"} & BUNDLES[job]["overlays"].keys())]
    configs = [f"bundles/{job}/configs/{name}.json" for name in names]
    return [*training, configs, "--dataset_dir", folders[BUNDLES[job]["data_set"]], "--output_dir", work / job]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("jobs", nargs="*", default=JOBS)
    for name in ("data", "drive", "stare"):
        parser.add_argument(f"--{name}", type=lambda text: Path(text).resolve(), required=True)
    given = parser.parse_intermixed_args()
    work = given.work.resolve()
    folders = {None: given.data, "chase": given.data / "CHASE_DB1", "drive": given.drive, "stare": given.stare}
    for job in given.jobs:
        with suppress(Timeout), FileLock(work / f"{job}.lock", timeout=0), (work / f"{job}.log").open("a") as log:
            if not (done := work / f"{job}.done").exists():
                line = [sys.executable, *map(str, arguments_of(job, work, folders))]
                subprocess.run(line, cwd=ROOT, env=os.environ | ONE_CORE, stdout=log, stderr=log, check=True)
                done.touch()


if __name__ == "__main__":
    main()
