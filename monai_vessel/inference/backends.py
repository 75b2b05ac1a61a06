"""Run a bundle's network: with ONNX Runtime on a CPU, which needs no torch, and with torch on any other device."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np
import platformdirs

from monai_vessel.formats.files import atomic
from monai_vessel.imaging.tiling import Predictor
from monai_vessel.inference.bundle import DIGEST_KEY, Bundle
from monai_vessel.threads import usable_cores

_SMALL_TILE = 128  # px; up to this size, one tile on each core is faster than all cores on one tile


def _session(model: bytes, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # other threads have files to decode
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _onnx_session(bundle: Bundle, threads: int) -> Any:
    """A session on the bundle's own export or a cached one, if it matches the weights; else on a new one."""
    cached = platformdirs.user_cache_path("monai_vessel") / f"{bundle.digest}.onnx"
    for path in (bundle.weights.with_suffix(".onnx"), cached):
        with suppress(Exception):  # a missing or damaged export is made again
            session = _session(path.read_bytes(), threads)
            if session.get_modelmeta().custom_metadata_map[DIGEST_KEY] == bundle.digest:
                return session
    from monai_vessel.inference.export import export_onnx

    model = export_onnx(bundle)
    with suppress(OSError), atomic(cached) as temporary:  # without a writable cache, only the next start is slower
        temporary.write_bytes(model)
    return _session(model, threads)


def _onnx_predictor(bundle: Bundle) -> tuple[Predictor, int]:
    cores, is_small = usable_cores(), bundle.pipeline.tile <= _SMALL_TILE
    session = _onnx_session(bundle, 1 if is_small else cores)
    each: Any = ThreadPoolExecutor(cores).map if is_small else map

    def run(tile: Any) -> Any:
        return session.run(None, {"image": tile[None]})[0][0]

    return lambda tiles: np.stack(list(each(run, tiles))), 32 * cores * 48 * 48 if is_small else 1


def load_predictor(bundle: Bundle, device: str = "auto") -> tuple[Predictor, int]:
    """The function from tiles to logits, and how many pixels to give it at once."""
    if device != "cpu" and (device != "auto" or shutil.which("nvidia-smi")):  # asking torch takes seconds
        from monai_vessel.inference.inferer import pixels_at_once, torch_predictor
        from monai_vessel.networks.running import choose_device, place

        if (chosen := choose_device(device)).type != "cpu":
            return torch_predictor(place(bundle.network(), chosen), chosen), pixels_at_once(chosen)
    return _onnx_predictor(bundle)
