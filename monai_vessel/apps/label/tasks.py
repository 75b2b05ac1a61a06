"""What the server does with a model: infer, train, and choose the next photograph."""

import json
import logging
import os
import random
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from monailabel.interfaces.tasks.infer_v2 import InferTask, InferType
from monailabel.interfaces.tasks.strategy import Strategy
from monailabel.interfaces.tasks.train import TrainTask

from monai_vessel.apps.label.datastore import PhotographStore
from monai_vessel.apps.label.geometry import closest_turn, write_volume
from monai_vessel.apps.label.models import ServedModel
from monai_vessel.apps.label.segments import segment_numbers
from monai_vessel.errors import VesselError
from monai_vessel.formats import read_photograph
from monai_vessel.imaging.layout import turn
from monai_vessel.inference.uncertainty import uncertainty
from monai_vessel.structures import label_map

Request = dict[str, Any]
log = logging.getLogger(__name__)


class Infer(InferTask):
    """Segments a photograph into one label map, with the geometry that Slicer gives the photograph."""

    def __init__(self, model: ServedModel) -> None:
        description = model.bundle.config("metadata").get("description", "")
        super().__init__(
            InferType.SEGMENTATION,
            segment_numbers(model.structures),
            2,
            description,
            {"weights": ["latest", "original"]},
        )
        self.model = model

    def is_valid(self) -> bool:
        return True

    def __call__(self, request: Request) -> tuple[str, dict[str, Any]]:
        ending = request.get("result_extension") or ".nrrd"
        if ending not in (".nrrd", ".nii", ".nii.gz", ".mha"):
            raise VesselError("result_extension must be .nrrd, .nii, .nii.gz or .mha.")
        start, photograph = time.perf_counter(), Path(request["image"])
        segmenter = self.model.segmenter(original=request.get("weights") == "original")
        result = segmenter(photograph)
        descriptor, path = tempfile.mkstemp(ending)
        os.close(descriptor)
        pixels, mask, volume = result.photograph, label_map(result.masks, self.labels), Path(request["volume"])
        if volume != photograph:  # Slicer's upload of it, which may be rotated or mirrored
            mask = turn(mask, closest_turn(pixels, pixels := read_photograph(volume))[0])
        write_volume(Path(path), mask, pixels, volume)
        seconds = round(time.perf_counter() - start, 3)
        log.info("Segmented a photograph with %s in %.2f s.", segmenter.bundle.name, seconds)
        return path, {"label_names": self.labels, "weights": segmenter.bundle.name, "latencies": {"total": seconds}}


class Train(TrainTask):
    """Runs the bundle's own ``train.json`` on the submitted labels, and serves the result once it is complete."""

    def __init__(self, model: ServedModel) -> None:
        super().__init__(f"Fine-tune {model.bundle.name} on the submitted labels")
        self.model = model
        self._config = model.bundle.config("train")

    def config(self) -> dict[str, Any]:
        return {"pretrained": True, "max_epochs": 10, "steps_per_epoch": 50, "val_split": 0.2}

    def stats(self) -> dict[str, Any]:
        return self.model.statistics()

    def settings(self, request: Request, datastore: PhotographStore) -> dict[str, Any]:
        """The overrides of ``train.json`` for a request, or the reason why it cannot be met."""
        asked = self.config() | {key: value for key, value in request.items() if value not in (None, "")}
        pretrained = str(asked["pretrained"]).lower() not in ("false", "0")
        epochs, steps, share = int(asked["max_epochs"]), int(asked["steps_per_epoch"]), float(asked["val_split"])
        if min(epochs, steps) < 1 or not 0 < share < 1:
            raise VesselError("max_epochs and steps_per_epoch must be at least 1, and val_split between 0 and 1.")
        datastore.refresh()
        outputs, rate = self.model.bundle.pipeline.outputs, self._config["learning_rate"]
        labelled = [set(label.structures) & set(outputs) for label in datastore.submitted().values()]
        if sum(map(bool, labelled)) < 2:
            raise VesselError("Submit at least two labels: one to learn from, and one to validate on.")
        if lacking := set(outputs).difference(*labelled):
            raise VesselError(f"This model also learns '{min(lacking)}'. Submit a label that has that segment.")
        return (
            {
                "bundle_root": str(self.model.bundle.root.resolve()),
                "weights": str(self.model.root / "models" / "model.pt"),
                "output_dir": str(self.model.runs),
                "pretrained": pretrained,
                "epochs": epochs,
                "steps_per_epoch": steps,
                "validation": share,
                "learning_rate": min(rate, 0.001) if pretrained else max(rate, 0.003),
                "dataset_dir": None,
                "split": "efdg",
                "val_interval": 1,
            }
            | dict.fromkeys({"train_on_all", "validate_on_all"} & self._config.keys(), False)
            | dict.fromkeys({"never_worse"} & self._config.keys(), True)
        )

    def __call__(self, request: Request, datastore: PhotographStore) -> dict[str, Any]:
        from monai.bundle import run

        from monai_vessel.networks.running import choose_device

        settings = self.settings(request, datastore) | {"device": str(choose_device(self.model.device))}
        items = [{"image": str(image), "label": label.as_entry()} for image, label in datastore.submitted().items()]
        with tempfile.TemporaryDirectory() as scratch:
            (data_list := Path(scratch, "labels.json")).write_text(json.dumps({"training": items}))
            config = str(self.model.bundle.root / "configs" / "train.json")
            run("training", config_file=config, logging_file=False, data_list=str(data_list), **settings)  # type: ignore[arg-type]
        self.model.serve(self.model.newest_run() or self.model.root)
        return self.stats()


class Uncertainty(Strategy):
    """The unlabelled photograph that the model is least sure of, among those not handed out before.

    A large folder is scored a few seconds' worth at a time, in random order, so the choice improves with each call.
    """

    def __init__(self, model: ServedModel, seconds: float = 4.0) -> None:
        super().__init__("The photograph that the model is least sure of")
        self.model = model
        self.seconds = seconds
        self._digest = ""
        self._scores: dict[str, float | None] = {}

    def __call__(self, request: Request, datastore: PhotographStore) -> dict[str, Any] | None:
        segmenter, waiting = self.model.segmenter(), datastore.get_unlabeled_images()
        if segmenter.digest != self._digest:
            self._digest, self._scores = segmenter.digest, {}
        deadline, unscored = time.monotonic() + self.seconds, [name for name in waiting if name not in self._scores]
        for name in random.sample(unscored, len(unscored)):
            self._scores[name] = None
            with suppress(VesselError):
                if (result := segmenter(datastore.original(name))).shows_retina:
                    self._scores[name] = uncertainty(segmenter, result)
                if time.monotonic() > deadline:
                    break
        scores = {name: score for name in waiting if (score := self._scores.get(name)) is not None}
        entries = datastore.json()["objects"]

        def last_handed_out(name: str) -> int:
            return max((use["ts"] for use in entries[name]["image"]["info"].get("strategy", {}).values()), default=0)

        chosen = min(scores, key=lambda name: (last_handed_out(name), -scores[name]), default=None)
        return None if chosen is None else {"id": chosen, "uncertainty": scores[chosen]}
