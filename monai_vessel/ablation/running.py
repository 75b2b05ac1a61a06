"""Train the rows of an ablation table. Each is an ordinary run of its bundle, so each can be resumed and used."""

import hashlib
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from monai.bundle import run

from monai_vessel.ablation.table import Row, Table
from monai_vessel.errors import VesselError, root_cause, user_error
from monai_vessel.inference.bundle import shipped_bundles
from monai_vessel.training.run_folder import begun_run

_STEPS_PER_EPOCH = 100  # an interruption loses at most one epoch


@dataclass(frozen=True)
class Ablation:
    """Tables that share a row, the data and the number of steps also share that row's run in ``output``."""

    table: Table
    dataset_dir: Path
    output: Path
    steps: int

    def _settings(self, row: Row, seed: int) -> dict[str, Any]:
        epochs = math.ceil(self.steps / _STEPS_PER_EPOCH)
        return {
            **{f"network_def#{name}": value for name, value in (self.table.network | row.network).items()},
            "dataset_dir": str(self.dataset_dir.resolve()),
            "seed": seed,
            "pretrained": False,
            "patience": None,
            "late_attention": 0.0,  # in a short run, late attention would hardly train
            "train_on_all": False,  # rows are compared on photographs that they have not learned from
            "validate_on_all": False,
            "epochs": epochs,
            "steps_per_epoch": math.ceil(self.steps / epochs),
            "val_interval": epochs,
            "pipeline#flips": False,
            "pipeline#overlap": 0.25,
        }

    def score(self, row: Row, seed: int) -> float:
        """The validation F1 after the last step. What is trained already is not trained again."""
        root = shipped_bundles().get(self.table.bundle, Path(self.table.bundle).expanduser()).resolve()
        if not (config := root / "configs" / "train.json").is_file():
            raise VesselError(f"There is no bundle '{self.table.bundle}'. Known: {', '.join(shipped_bundles())}.")
        settings = self._settings(row, seed)
        identity = config.read_bytes() + config.with_name("pipeline.json").read_bytes()
        folder = self.output / hashlib.sha256(identity + json.dumps(settings, sort_keys=True).encode()).hexdigest()[:12]
        if not (best := _best(folder)):
            begun = begun_run(folder)
            settings |= {"bundle_root": str(root), "output_dir": str(folder), "resume": begun and str(begun)}
            try:
                run("training", config_file=str(config), **settings)
            except RuntimeError as error:
                raise user_error(error) or VesselError(f"Cannot train '{row.name}': {root_cause(error)}") from error
            best = _best(folder)
        return float(best["f1"])


def _best(folder: Path) -> dict[str, Any]:
    record = max(folder.glob("*/run.json"), default=None)
    return (record and json.loads(record.read_bytes())["best"]) or {}
