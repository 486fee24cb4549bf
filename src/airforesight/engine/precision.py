"""Makes a float32 graph smaller and faster. The types are written into the graph, as TensorRT 11 requires."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Literal

from airforesight.engine.onnxruntime_check import require_onnxruntime
from airforesight.geometry.frames import Array

Precision = Literal["fp32", "fp16", "int8"]
Inputs = Mapping[str, Array]

_OVERFLOW_IN_HALF = (
    "LayerNormalization",
    "Softmax",
    "Pow",
    "ReduceMean",
    "ReduceL2",
    "Clip",
    "Sqrt",
    "Reciprocal",
    "Log",
)


@dataclass(frozen=True)
class Graph:
    content: bytes
    folder: Path = Path()
    """Where its weights lie, if it is too large to hold them."""


def in_half(graph: Graph, scratch: Path) -> Graph:
    """Inputs, outputs and normalisations stay in float32. The weights are written to `scratch`."""
    require_onnxruntime()
    import onnx
    from onnxruntime.transformers import float16

    model = onnx.load_from_string(graph.content)
    onnx.load_external_data_for_model(model, str(graph.folder))
    means = {node.output[0] for node in model.graph.node if node.op_type == "ReduceMean"}
    model = float16.convert_float_to_float16(
        model,
        keep_io_types=True,
        disable_shape_infer=True,
        op_block_list=[*float16.DEFAULT_OP_BLOCK_LIST, *_OVERFLOW_IN_HALF],
        node_block_list=[node.name for node in model.graph.node if means.intersection(node.input)],
    )
    onnx.save(model, path := scratch / "half.onnx", save_as_external_data=True, location="half.data")
    return Graph(path.read_bytes(), scratch)


def in_int8(graph: Graph, samples: Sequence[Inputs], scratch: Path, *, symmetric: bool) -> Graph:
    """Quantises the convolutions, with ranges from the samples. TensorRT wants them symmetric, and a CPU unsigned.

    The first reads three channels, and is faster as it is. The last gives logits, which are too fine for 8 bits.
    """
    require_onnxruntime()
    import onnx
    from onnxruntime import quantization

    model, left = onnx.load_from_string(graph.content), iter(samples)
    convolutions = [node.name for node in model.graph.node if node.op_type == "Conv"]
    reader: Any = SimpleNamespace(get_next=lambda: next(left, None))
    # It advises a preprocessing that the exporter has done already.
    logging.disable(logging.WARNING)
    try:
        quantization.quantize_static(
            model,
            path := scratch / "int8.onnx",
            reader,
            op_types_to_quantize=["Conv", "Relu"],
            nodes_to_exclude=[convolutions[0], convolutions[-1]],
            per_channel=True,
            activation_type=quantization.QuantType.QInt8 if symmetric else quantization.QuantType.QUInt8,
            extra_options={"ActivationSymmetric": symmetric, "QuantizeBias": not symmetric},
        )
    finally:
        logging.disable(logging.NOTSET)
    return Graph(path.read_bytes())
