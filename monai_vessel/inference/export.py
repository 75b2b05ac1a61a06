"""Export a bundle's network for ONNX Runtime. This imports torch."""

import io
import warnings
from typing import Any

import onnx
import torch

from monai_vessel.inference.bundle import DIGEST_KEY, Bundle

_OPSET = 17
_ATTENTION = "aten::scaled_dot_product_attention"


def _fused_attention(graph: Any, q: Any, k: Any, v: Any, *options: Any) -> Any:
    """Attention as ONNX Runtime's own operator, which works in cache-sized blocks and never holds the whole matrix."""
    scale = options[3].node()  # after the mask, the dropout and is_causal
    factor = 0.0 if scale.mustBeNone() else float(scale.t("value"))  # 0 means the default scale

    def as_batch(heads: Any) -> Any:
        first, tail = (graph.op("Constant", value_t=torch.tensor(values)) for values in ([-1], [2, 3]))
        return graph.op(
            "Reshape", heads, graph.op("Concat", first, graph.op("Gather", graph.op("Shape", heads), tail), axis_i=0)
        )

    mixed = graph.op("com.microsoft::MultiHeadAttention", *map(as_batch, (q, k, v)), num_heads_i=1, scale_f=factor)
    return graph.op("Reshape", mixed, graph.op("Shape", q)).setType(q.type())


def export_onnx(bundle: Bundle) -> bytes:
    """The bundle's network for batches of tiles, marked with the digest of what it was made from."""
    file, network = io.BytesIO(), bundle.network()
    tiles = torch.zeros(1, bundle.pipeline.channels, bundle.pipeline.tile, bundle.pipeline.tile)
    is_ours = type(network).__module__.startswith("monai_vessel.")  # the fused operator ignores attention masks
    if is_ours:
        torch.onnx.register_custom_op_symbolic(_ATTENTION, _fused_attention, _OPSET)
    try:
        with warnings.catch_warnings(), torch.no_grad():
            warnings.simplefilter("ignore")  # the tracing exporter is deprecated, but far faster than its successor
            names: dict[str, Any] = {"input_names": ["image"], "output_names": ["pred"]}
            torch.onnx.export(network, (tiles,), file, dynamo=False, opset_version=_OPSET, **names)  # type: ignore[arg-type]
    finally:
        if is_ours:
            torch.onnx.unregister_custom_op_symbolic(_ATTENTION, _OPSET)
    model = onnx.load_from_string(file.getvalue())
    onnx.helper.set_model_props(model, {DIGEST_KEY: bundle.digest})
    return bytes(model.SerializeToString())
