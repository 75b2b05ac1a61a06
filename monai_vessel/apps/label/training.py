"""Start and stop a training so that the annotator learns what became of it.

Slicer's plugin shows the answer to its request to train, and the app's name. It never shows a task's details, and
says "Training completed" however a task ends. So what can be checked is checked before answering, and a later
failure becomes part of the app's name.
"""

import logging
import re
import time
from pathlib import Path
from typing import Any

from fastapi import APIRouter, HTTPException
from monailabel.interfaces.utils.app import app_instance
from monailabel.utils.async_tasks.task import AsyncTask
from monailabel.utils.async_tasks.utils import processes, run_background_task

from monai_vessel.errors import cause_of, root_cause, user_error
from monai_vessel.formats.files import write_text

log = logging.getLogger(__name__)
router = APIRouter(prefix="/train")


class LastTraining:
    """The state of the latest training, which runs in another process and leaves the cause of a failure in a file.

    Args:
        file: that file.
    """

    def __init__(self, file: Path) -> None:
        self.file = file
        self.model: str | None = None
        """The model being trained now."""
        self.started = 0.0
        self.failure = ""

    def begin(self, model: str) -> None:
        self.file.unlink(missing_ok=True)
        self.model, self.started, self.failure = model, time.time(), ""

    def record(self, error: Exception) -> str:
        """In the training's process: keep the cause of an error, and return it."""
        write_text(self.file, cause := str(user_error(error) or cause_of(root_cause(error))))
        return cause

    def end(self, task: dict[str, Any]) -> None:
        if task["status"] == "ERROR":
            silent = "its process ended without a message, as when memory runs out"
            self.failure = self.file.read_text("utf-8") if self.file.exists() else silent
            log.error("Training failed: %s", without_files(self.failure))
            self.file.unlink(missing_ok=True)
        self.model = None


def without_files(message: str) -> str:
    """A message for the server's terminal. The studies' paths, which may name patients, are cut out."""
    submitted = app_instance().datastore().submitted()
    paths = {str(path) for image, label in submitted.items() for path in (image, label.file)} | {app_instance().studies}
    return re.sub("|".join(map(re.escape, sorted(paths, key=len, reverse=True))), "(a file)", message)


@router.post("/{model}")
def start(model: str, params: dict[str, Any] | None = None, run_sync: bool = False, enqueue: bool = False) -> Any:
    """MONAI Label's route, after the checks that need no training."""
    app, request = app_instance(), {"model": model} | (params or {})
    if processes("train") and not enqueue:
        raise HTTPException(429, "A training is running already.")
    try:
        app.check_training(request)
    except ValueError as error:
        log.error("Training was refused: %s", without_files(str(error)))
        raise HTTPException(400, str(error)) from error
    if run_sync:
        return app.train(request)
    app.last_training.begin(model)
    return run_background_task(request, "train", app.last_training.end)


@router.delete("/")
def stop() -> Any:
    """MONAI Label's route. The plugin reads the last of the details, even if the task has printed none yet."""
    task = AsyncTask.stop("train")
    return task and task | {"details": [*task.get("details", ()), "Stopped."]}
