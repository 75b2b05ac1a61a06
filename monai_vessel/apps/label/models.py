"""A model as the server offers it: a bundle, and the runs that were trained from it."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from monai_vessel import Segmenter
from monai_vessel.formats.files import write_text
from monai_vessel.inference.bundle import Bundle, bundles_to_run, structures_of
from monai_vessel.training.comparison import kept_scores, verdict


class ServedModel:
    """Training happens in another process, so all that changes is kept in files under ``runs``.

    Args:
        bundle: the original.
        runs: the folder of its runs.
        device: where it segments and trains.
    """

    def __init__(self, bundle: Bundle, runs: Path, device: str) -> None:
        self.device = device
        self.bundle = bundle
        self.structures = structures_of(bundles_to_run([bundle.root]))
        self.runs = runs
        self._pointer = runs / "served.txt"
        self._segmenters: dict[Path, Segmenter] = {}

    @property
    def root(self) -> Path:
        """The bundle being served: the last run that finished, or else the original."""
        return self.runs / self._pointer.read_text("utf-8").strip() if self._pointer.exists() else self.bundle.root

    def serve(self, run: Path) -> None:
        Segmenter(run, device=self.device)  # proves that it loads, and leaves its export in the cache for the server
        write_text(self._pointer, run.name + "\n")

    def segmenter(self, original: bool = False) -> Segmenter:
        root = self.bundle.root if original else self.root
        if root not in self._segmenters:
            self._segmenters = {key: kept for key, kept in self._segmenters.items() if key == self.bundle.root}
            self._segmenters[root] = Segmenter(root, device=self.device)
        return self._segmenters[root]

    def newest_run(self) -> Path | None:
        return max((path for path in self.runs.glob("*") if path.is_dir()), default=None)

    def statistics(self) -> dict[str, Any]:
        """The newest run's progress, under the names that Slicer's plugin reads."""
        if (run := self.newest_run()) is None:
            return {}
        with suppress(FileNotFoundError):  # it has not finished an epoch
            record = json.loads((run / "run.json").read_bytes())
            best = kept_scores(record) if record["best"] else {"f1": 0.0, "epoch": 0}
            return {
                "run": run.name,
                "served": run == self.root,
                "epoch": len(record["history"]),
                "total_epochs": record["epochs"],
                "loss": record["history"][-1]["loss"],
                "best_metric": best["f1"],
                "best_metric_epoch": best["epoch"],
                "verdict": verdict(record) if "comparison" in record else "",
                "updated": (run / "run.json").stat().st_mtime,
            }
        return {}
