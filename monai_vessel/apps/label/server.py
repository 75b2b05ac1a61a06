"""Start MONAI Label's server with our app."""

import contextlib
import io
import json
import logging
import os
import shutil
import socket
import tempfile
from importlib.util import find_spec
from pathlib import Path

from monai_vessel.errors import VesselError
from monai_vessel.formats.files import existing_folder, writable_folder, write_text
from monai_vessel.inference.bundle import DEFAULT_MODEL, Bundle, shipped_bundles

INSTALL = "pip install 'monai_vessel[label]' && pip install --no-deps monailabel==0.8.5 pydicom-seg==0.4.1"
log = logging.getLogger(__name__)


def _models(own: list[Path]) -> dict[str, str]:
    """The user's own bundles, then the default model, then the other shipped ones."""
    models: dict[str, str] = {}
    for bundle in (*map(Bundle, own), *map(Bundle, dict.fromkeys([DEFAULT_MODEL, *shipped_bundles()]))):
        if models.setdefault(bundle.name, str(bundle.root.resolve())) != str(bundle.root.resolve()):
            raise VesselError(f"Two models are called {bundle.name}. Rename your bundle's folder.")
    return models


def serve(studies: Path, state: Path | None, own_models: list[Path], host: str, port: int, device: str) -> None:
    """Run until interrupted. ``state`` keeps the trained weights; by default it is a hidden folder in ``studies``."""
    if not all(map(find_spec, ("monailabel", "uvicorn"))):
        raise VesselError(f"MONAI Label is not installed. In an environment of its own: {INSTALL}")
    studies = existing_folder(studies).resolve()
    state, models = (state or studies / ".monai_vessel").expanduser().resolve(), _models(own_models)
    from monai_vessel.networks.running import choose_device

    device = str(choose_device(device))
    for folder in (studies, state):
        writable_folder(folder)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise VesselError(f"Cannot listen on {host}, port {port}: {error}. Choose another with --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    write_text(state / "main.py", "from monai_vessel.apps.label.app import VesselApp\n")
    uploads = tempfile.tempdir = tempfile.mkdtemp(prefix="monai_vessel_")
    # MONAI Label reads these as it loads, here and in the process that it trains in.
    settings = {
        "APP_DIR": str(state),
        "STUDIES": str(studies),
        "APP_CONF": json.dumps({"models": models, "device": device}),
    }
    settings |= {"SESSION_PATH": os.path.join(uploads, "sessions"), "AUTO_UPDATE_SCORING": "false"}
    os.environ.update({f"MONAI_LABEL_{name}": value for name, value in settings.items()})
    os.environ["PYTHONPATH"] = os.environ.get("PYTHONPATH") or str(state)  # MONAI Label needs one
    logging.basicConfig(format="%(asctime)s %(message)s")
    try:
        _run(listener, host)
    finally:
        shutil.rmtree(uploads, ignore_errors=True)


def _run(listener: socket.socket, host: str) -> None:
    import uvicorn
    from monailabel.utils.async_tasks.utils import stop_background_task
    from starlette.middleware import Middleware

    from monai_vessel.apps.label.guard import Guard, is_loopback

    with contextlib.redirect_stdout(io.StringIO()):  # it announces that it allows every origin
        from monailabel.app import app
    from monailabel.interfaces.utils.app import app_instance

    from monai_vessel.apps.label.training import router

    app.router.routes[:0] = router.routes  # ahead of MONAI Label's own
    app.user_middleware = [Middleware(Guard, local_only=is_loopback(host))]
    app_instance()
    if not is_loopback(host):
        log.warning("There is no password: whoever reaches this address can read and change the photographs.")
    log.info("In 3D Slicer, connect to http://%s:%d", f"[{host}]" if ":" in host else host, listener.getsockname()[1])
    try:
        uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False)).run([listener])
    finally:
        with contextlib.suppress(KeyError):
            stop_background_task("train")
