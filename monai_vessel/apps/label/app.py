"""The app: every model, over one folder of photographs."""

import logging
import tempfile
from pathlib import Path
from typing import Any

from monailabel.interfaces.app import MONAILabelApp
from monailabel.tasks.activelearning.random import Random

from monai_vessel import __version__
from monai_vessel.apps.label.datastore import PhotographStore
from monai_vessel.apps.label.models import ServedModel
from monai_vessel.apps.label.tasks import LABELS, Infer, Request, Train, Uncertainty
from monai_vessel.apps.privacy import log_no_patients
from monai_vessel.errors import VesselError, user_error
from monai_vessel.inference.bundle import Bundle


class VesselApp(MONAILabelApp):
    """``conf["models"]`` gives each model's name and its bundle's folder. The first one chooses the next sample."""

    def __init__(self, app_dir: str, studies: str, conf: dict[str, Any]) -> None:
        log_no_patients()
        logging.getLogger("monai_vessel").setLevel(logging.INFO)
        roots = conf["models"].items()
        self.models = {name: ServedModel(Bundle(Path(root)), Path(app_dir, "runs", name)) for name, root in roots}
        description = "Retinal vessels in fundus photographs. Research software, not a medical device."
        super().__init__(app_dir, studies, {}, "monai_vessel", description, __version__, list(LABELS))

    def init_datastore(self) -> PhotographStore:
        return PhotographStore(self.studies, Path(self.app_dir, "copies"))

    def init_infers(self) -> dict[str, Infer]:
        return {name: Infer(model) for name, model in self.models.items()}

    def init_trainers(self) -> dict[str, Train]:
        return {name: Train(model) for name, model in self.models.items()}

    def init_strategies(self) -> dict[str, Any]:
        return {"uncertainty": Uncertainty(next(iter(self.models.values()))), "random": Random()}

    def info(self) -> dict[str, Any]:
        info = dict(super().info())
        latest_first = sorted(info["train_stats"].items(), key=lambda entry: -entry[1].get("updated", 0))
        return info | {"train_stats": dict(latest_first)}  # Slicer's progress bar shows the first

    def infer(self, request: Request, datastore: Any = None) -> dict[str, Any]:
        """Segment a photograph of the datastore, or an upload. MONAI Label would take any path on this machine."""
        image, store = str(request["image"]), self.datastore()
        if Path(tempfile.gettempdir()).resolve() in Path(image).resolve().parents:
            return dict(super().infer(request))
        store.original(image)
        result = dict(super().infer(request | {"image": store.get_image_uri(image)}))
        if request.get("save_label"):
            info = {"model": request["model"], "params": result["params"]}
            result["label"] = store.save_label(image, result["file"], request.get("label_tag", "original"), info)
        return result

    def train(self, request: Request) -> Any:
        try:
            return super().train(request)
        except (RuntimeError, VesselError) as error:
            if self._server_mode or not (cause := user_error(error)):
                raise user_error(error) or error from None
            raise SystemExit(f"error: {cause}") from None  # the last line is what the client is shown
