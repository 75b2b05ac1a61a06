"""The app: every model, over one folder of photographs."""

import logging
import os
import tempfile
from pathlib import Path
from typing import Any

from monailabel.interfaces.app import MONAILabelApp
from monailabel.tasks.activelearning.random import Random

from monai_vessel import __version__
from monai_vessel.apps.label.datastore import PhotographStore
from monai_vessel.apps.label.geometry import check_one_slice
from monai_vessel.apps.label.models import ServedModel
from monai_vessel.apps.label.tasks import Infer, Request, Train, Uncertainty
from monai_vessel.apps.label.training import LastTraining
from monai_vessel.apps.privacy import log_no_patients
from monai_vessel.errors import VesselError, user_error
from monai_vessel.inference.bundle import Bundle
from monai_vessel.structures import classes_of


class VesselApp(MONAILabelApp):
    """The app.

    Args:
        app_dir: where trained weights and copies go.
        studies: the photographs.
        conf: ``models`` gives each model's name and its bundle's folder, and ``device`` where they run. The first
            model chooses the next sample.
    """

    def __init__(self, app_dir: str, studies: str, conf: dict[str, Any]) -> None:
        log_no_patients()
        logging.getLogger("monai_vessel").setLevel(logging.INFO)
        self.models = {
            name: ServedModel(Bundle(Path(root)), Path(app_dir, "runs", name), conf["device"])
            for name, root in conf["models"].items()
        }
        self.last_training = LastTraining(Path(app_dir, "failure.txt"))
        description = "Retinal vessels in fundus photographs. Research software, not a medical device."
        labels = classes_of(name for model in self.models.values() for name in model.structures)
        super().__init__(app_dir, studies, {}, "monai_vessel", description, __version__, labels)

    def init_datastore(self) -> PhotographStore:
        return PhotographStore(self.studies, Path(self.app_dir, "copies"))

    def init_infers(self) -> dict[str, Infer]:
        return {name: Infer(model) for name, model in self.models.items()}

    def init_trainers(self) -> dict[str, Train]:
        return {name: Train(model) for name, model in self.models.items()}

    def init_strategies(self) -> dict[str, Any]:
        return {"uncertainty": Uncertainty(next(iter(self.models.values()))), "random": Random()}

    def info(self) -> dict[str, Any]:
        info, last = dict(super().info()), self.last_training
        statistics = dict(sorted(info["train_stats"].items(), key=lambda entry: -entry[1].get("updated", 0)))
        if model := last.model:  # Slicer's progress bar shows the first entry, and is full if that has no epoch
            own = statistics.pop(model)
            statistics = {model: own if own.get("updated", 0) > last.started else {"epoch": 0}} | statistics
        name = f"TRAINING FAILED: {last.failure.replace(self.studies + os.sep, '')}" if last.failure else info["name"]
        return info | {"name": name, "train_stats": statistics}

    def next_sample(self, request: Request) -> dict[str, Any]:
        self.datastore().close_scene(request.get("client_id"))
        return dict(super().next_sample(request))

    def infer(self, request: Request, datastore: Any = None) -> dict[str, Any]:
        """Segment a photograph of the datastore, or an upload. MONAI Label would take any path on this machine."""
        image, store = str(request["image"]), self.datastore()
        if Path(tempfile.gettempdir()).resolve() in Path(image).resolve().parents:
            check_one_slice(Path(image))
            return dict(super().infer(request | {"volume": image}))
        image_id, volume = store.meant_by(request.get("client_id"), image)
        result = dict(super().infer(request | {"image": str(store.original(image_id)), "volume": str(volume)}))
        if request.get("save_label"):
            info = {"model": request["model"], "params": result["params"]}
            result["label"] = store.save_label(image_id, result["file"], request.get("label_tag", "original"), info)
        return result

    def check_training(self, request: Request) -> None:
        """Refuse a request to train that is bound to fail."""
        if request["model"] not in self.models:
            raise VesselError(f"There is no model '{request['model']}'.")
        self._trainers[request["model"]].settings(request, self.datastore())

    def train(self, request: Request) -> Any:
        try:
            return super().train(request)
        except Exception as error:
            if self._server_mode:
                raise user_error(error) or error from None
            raise SystemExit(f"error: {self.last_training.record(error)}") from None
