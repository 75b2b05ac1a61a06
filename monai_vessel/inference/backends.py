"""Run a bundle's network: with ONNX Runtime on a CPU, which needs no torch, and with torch on any other device."""

import io
import os
import shutil
import warnings
from contextlib import suppress
from typing import Any

import platformdirs

from monai_vessel.imaging.files import atomic
from monai_vessel.imaging.tiling import Predictor
from monai_vessel.inference.bundle import Bundle

_DIGEST_KEY = "monai_vessel_digest"


def export_onnx(bundle: Bundle) -> bytes:
    """The bundle's network for batches of tiles, marked with the digest of what it was made from."""
    import onnx
    import torch

    file = io.BytesIO()
    tiles = torch.zeros(2, 1, bundle.pipeline.tile, bundle.pipeline.tile)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracing exporter is deprecated, and many times faster than its successor
        names: dict[str, Any] = {"input_names": ["image"], "output_names": ["pred"]}
        axes = {"image": {0: "batch"}, "pred": {0: "batch"}}
        torch.onnx.export(bundle.network(), (tiles,), file, dynamo=False, dynamic_axes=axes, opset_version=17, **names)  # type: ignore[arg-type]
    model = onnx.load_from_string(file.getvalue())
    onnx.helper.set_model_props(model, {_DIGEST_KEY: bundle.digest})
    return bytes(model.SerializeToString())


def _session(model: bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    if hasattr(os, "sched_getaffinity") and len(os.sched_getaffinity(0)) != os.cpu_count():
        options.intra_op_num_threads = len(os.sched_getaffinity(0))  # by itself it takes every core of the machine
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _onnx_session(bundle: Bundle) -> Any:
    """A session on the bundle's own export or a cached one, if it matches the weights; else on a new one."""
    cached = platformdirs.user_cache_path("monai_vessel") / f"{bundle.digest}.onnx"
    for path in (bundle.weights.with_suffix(".onnx"), cached):
        with suppress(Exception):  # missing or damaged: each is as good as stale
            session = _session(path.read_bytes())
            if session.get_modelmeta().custom_metadata_map[_DIGEST_KEY] == bundle.digest:
                return session
    model = export_onnx(bundle)
    with suppress(OSError), atomic(cached) as temporary:  # without a writable cache, only the next start is slower
        temporary.write_bytes(model)
    return _session(model)


def load_predictor(bundle: Bundle, device: str = "auto") -> tuple[Predictor, int]:
    """The function from tiles to logits, and how many tiles to give it at once."""
    if device != "cpu" and (device != "auto" or shutil.which("nvidia-smi")):  # asking torch takes seconds
        from monai_vessel.inference.inferer import tiles_at_once, torch_predictor
        from monai_vessel.networks.running import choose_device, place

        if (chosen := choose_device(device)).type != "cpu":
            return torch_predictor(place(bundle.network(), chosen), chosen), tiles_at_once(chosen)
    session = _onnx_session(bundle)
    return lambda tiles: session.run(None, {"image": tiles})[0], 2
