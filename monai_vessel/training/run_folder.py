"""The folder that a training run leaves, which is itself a bundle."""

import io
import json
import shutil
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

import torch

from monai_vessel import __version__
from monai_vessel.errors import VesselError, listing
from monai_vessel.formats.files import atomic, write_text
from monai_vessel.imaging import Pipeline
from monai_vessel.structures import CLASSES, classes_of
from monai_vessel.training.comparison import kept_scores, summary
from monai_vessel.training.own_network import with_own_copy

FORMAT_VERSION = 1
_PATHS = ("bundle_root", "dataset_dir", "data_list")
_FREE_ON_RESUME = {"bundle_root", "resume", "output_dir", "epochs", "patience", "device", "workers"}

_CARD = """# {name}

{origin} Research software, not a medical device.

- Training and validation photographs: {training} and {validation}, listed in `run.json`.
- Weights: those of epoch {epoch}, the best of {epochs} on the validation photographs.
- Validation, inside the field of view: {score}. These photographs chose both the epoch and the threshold,
  so expect less on new ones.
- Settings and seed: `configs/train.json`.
{comparison}
The terms of the training data apply to these weights, as do those of any weights that they started from
(`data_license.txt`).
"""


def _write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=4, default=str) + "\n")


def score_in_words(entry: dict[str, Any]) -> str:
    """A validation's F1 and threshold or, for several structures, those of each."""
    if not isinstance(threshold := entry["threshold"], dict):
        return f"F1 {entry['f1']:.4f} at threshold {threshold:.3f}"
    each = (f"{name} {f1:.4f} at threshold {threshold[name]:.3f}" for name, f1 in entry["f1_by_structure"].items())
    return f"mean F1 {entry['f1']:.4f} ({', '.join(each)})"


def input_format(pipeline: Pipeline) -> dict[str, Any]:
    """What a bundle's metadata says of the network's input."""
    form = {"colour": "contrast", "log_colour": "logarithm"}.get(pipeline.channel)
    names = [f"{name} {form}" for name in ("red", "green", "blue")] if form else ["enhanced grey"]
    names += [f"{name} mask" for name in pipeline.inputs]
    return {"num_channels": len(names), "spatial_shape": [pipeline.tile] * 2, "channel_def": dict(enumerate(names))}


def output_format(pipeline: Pipeline) -> dict[str, Any]:
    """What a bundle's metadata says of the network's output."""
    values = {"0": "background"} | {str(CLASSES[name].value): name for name in classes_of(pipeline.structures)}
    description = f"The logit of {', '.join(pipeline.outputs)}. channel_def names the values of the final mask."
    shape = {"num_channels": len(pipeline.outputs), "spatial_shape": [pipeline.tile] * 2}
    return shape | {"channel_def": values, "description": description}


def _save(path: Path, content: Any) -> None:
    torch.save(content, file := io.BytesIO())  # torch would hide the cause if it could not write
    with atomic(path) as temporary:
        temporary.write_bytes(file.getvalue())


def _settled(config: dict[str, Any]) -> dict[str, Any]:
    """A config as JSON holds it, with paths that mean the same from any directory, and for one process."""
    if torch.distributed.is_initialized():
        configs = Path(config["bundle_root"], "configs")
        plain, overlay = (json.loads((configs / name).read_bytes()) for name in ("train.json", "multi_gpu_train.json"))
        replaced = {key.lstrip("+") for key in overlay}
        config = {
            key: (plain if key in replaced else config)[key] for key in config if key not in replaced - set(plain)
        }
    paths = {key: str(Path(str(config[key])).expanduser().resolve()) for key in _PATHS if config[key] is not None}
    return json.loads(json.dumps(config | paths, default=str))


def begun_run(parent: Path) -> Path | None:
    """The newest run below ``parent`` whose folder was set up completely, and so can be resumed."""
    last_file = max(parent.glob("*/configs/multi_gpu_train.json"), default=None)
    return last_file and last_file.parents[1]


class RunFolder:
    """Reads and writes one run's files."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self.checkpoint = self.path / "checkpoints" / "last.pt"

    @classmethod
    def create(cls, parent: Path, config: dict[str, Any], pipeline: Pipeline, kind: str) -> "RunFolder":
        """A new folder under ``parent``, with the configs of the bundle being run, made to name the new root."""
        config = _settled(config)
        source = Path(config["bundle_root"])
        metadata = json.loads((source / "configs" / "metadata.json").read_bytes())
        name = f"{metadata['bundle']}_{kind}{datetime.now():%Y%m%d_%H%M%S}"
        for attempt in count(1):
            folder = cls(parent / (name if attempt == 1 else f"{name}_{attempt}"))
            try:
                folder.path.mkdir(parents=True)
                break
            except FileExistsError:
                continue
            except OSError as error:
                raise VesselError(f"Cannot make a run folder in {parent}: {error.strerror}.") from error

        root = {"bundle_root": str(folder.path)}
        network = with_own_copy(config["network_def"], folder.path)
        _write_json(folder.path / "configs" / "train.json", config | root | {"network_def": network})
        counts = {"in_channels": pipeline.channels, "out_channels": len(pipeline.outputs)}
        # With numbers for these, since hosts and exports read it without the pipeline.
        network = network | {key: count for key, count in counts.items() if isinstance(network.get(key), str)}
        for file in ("inference.json", "evaluate.json"):
            own = json.loads((source / "configs" / file).read_bytes())
            _write_json(folder.path / "configs" / file, own | root | {"network_def": network})
        metadata |= {
            "name": folder.path.name,
            "description": f"Trained from the bundle {source.name}: see docs/README.md",
        }
        metadata |= {"data_source": "see run.json", "eval_metrics": {}}
        metadata["network_data_format"]["inputs"]["image"] |= input_format(pipeline)
        metadata["network_data_format"]["outputs"]["pred"] |= output_format(pipeline)
        _write_json(folder.path / "configs" / "metadata.json", metadata)
        write_text(folder.path / "configs" / "pipeline.json", pipeline.to_json())
        for file in ("LICENSE", "docs/data_license.txt", "configs/logging.conf", "configs/multi_gpu_train.json"):
            with atomic(folder.path / file) as temporary:
                shutil.copyfile(source / file, temporary)
        return folder

    @property
    def resume_command(self) -> str:
        return (
            f'python -m monai.bundle run training --config_file "{self.path}/configs/train.json" --resume "{self.path}"'
        )

    def load_checkpoint(self, config: dict[str, Any], split: dict[str, list[str]]) -> dict[str, Any] | None:
        """The last finished epoch's state, if any, provided that the settings and the photographs are that run's."""
        has_begun = self.checkpoint.exists() or (self.path / "run.json").exists()
        try:
            state: Any = torch.load(self.checkpoint, map_location="cpu", weights_only=True) if has_begun else None
            stored = json.loads((self.path / "configs" / "train.json").read_bytes())
        except Exception as error:  # torch raises many kinds of exception for a damaged file
            raise VesselError(f"Cannot resume: {self.checkpoint} is missing or damaged.") from error
        changed = [key for key, value in _settled(config).items() if stored.get(key) != value]
        if changed := [key for key in changed if key not in _FREE_ON_RESUME]:
            raise VesselError(f"That run had other settings ({listing(changed)}). Use: {self.resume_command}")
        for part, paths in split.items() if state else ():
            if [Path(path).name for path in paths] != [Path(path).name for path in state["record"]["split"][part]]:
                raise VesselError(f"Cannot resume: the {part} photographs are no longer those of {self.path}/run.json.")
        return state

    def save_checkpoint(self, state: dict[str, Any]) -> None:
        _save(self.checkpoint, state)
        _write_json(
            self.path / "run.json", {"format_version": FORMAT_VERSION, "monai_vessel": __version__} | state["record"]
        )

    def save_model(self, network: torch.nn.Module, pipeline: Pipeline, record: dict[str, Any]) -> None:
        """Make the network as it is now, with its threshold, this bundle's model."""
        best = kept_scores(record)
        weights = {key: value.cpu().contiguous() for key, value in network.state_dict().items()}
        _save(self.path / "models" / "model.pt", weights)
        write_text(self.path / "configs" / "pipeline.json", pipeline.calibrated(best["threshold"]).to_json())
        counts = {part: len(paths) for part, paths in record["split"].items()}
        origin = f"Fine-tuned from `{record['started_from']}`." if record["started_from"] else "Trained from scratch."
        origin += " A demo on synthetic photographs: not for real ones." if record["demo"] else ""
        card = _CARD.format(
            name=self.path.name,
            origin=origin,
            epochs=record["epochs"],
            epoch=best["epoch"],
            score=score_in_words(best),
            comparison=f"\n{summary(record)}\n" if "comparison" in record else "",
            **counts,
        )
        write_text(self.path / "docs" / "README.md", card)
