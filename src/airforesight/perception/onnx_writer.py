"""Builds a transformer's ONNX graph from its published weights, so that a vehicle needs no PyTorch."""

from collections.abc import Callable, Mapping
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from airforesight.geometry.frames import Array

QUANTIZABLE_PREFIX = "quantizable."
"""Starts the name of each `MatMul` node that may run in int8."""

_LAYER_COUNT, _HEAD_WIDTH, _OPSET, _IR_VERSION = 12, 64, 18, 8
_MIN_TOKEN_SCALE = 0.2
"""Exceeds the magnitude of GELU's minimum, so a row's maximum also bounds its negative values."""


class GraphWriter:
    """Each `add_*` method appends nodes and returns the name of their output. Tokens are rows, with no batch axis."""

    def __init__(self, weights: Mapping[str, Array], epsilon: float, *, scale_all_tokens: bool = False) -> None:
        """`scale_all_tokens` scales the input of every encoder layer per token: slower, and more exact in int8."""
        self._weights, self._epsilon, self._scale_all_tokens = weights, epsilon, scale_all_tokens
        self._names = (f"t{index}" for index in count())
        self._inputs: list[onnx.ValueInfoProto] = []
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def add_node(self, op_type: str, *inputs: Any, prefix: str = "", **attributes: Any) -> str:
        """An input that is not a tensor name becomes a constant. `prefix` starts the node's name."""
        names = [value if isinstance(value, str) else self._add_constant(value) for value in inputs]
        output = next(self._names)
        self._nodes.append(helper.make_node(op_type, names, [output], name=prefix + output, **attributes))
        return output

    def add_token_embedding(self, tower: str, token_count: int) -> str:
        """Adds the graph input `ids`, and embeds it."""
        self._inputs.append(helper.make_tensor_value_info("ids", TensorProto.INT64, [token_count]))
        x = self.add_node("Gather", self._weights[f"{tower}.embeddings.token_embedding.weight"], "ids")
        return self.add_node("Add", x, self._weights[f"{tower}.embeddings.position_embedding.weight"])

    def add_patch_embedding(self, tower: str, side_px: int, mean: Any, deviation: Any) -> str:
        """Adds the RGB graph input `image`, and embeds its patches without bias or position.

        The product stays in float32: in int8 it alone causes most of the embedding's error.
        """
        self._inputs.append(helper.make_tensor_value_info("image", TensorProto.UINT8, [side_px, side_px, 3]))
        kernel = self._weights[f"{tower}.embeddings.patch_embedding.weight"]
        kernel = kernel.transpose(2, 3, 1, 0) / np.reshape(255 * deviation, (-1, 1))
        patch_px, grid_size = len(kernel), side_px // len(kernel)
        x = self.add_node("Reshape", self.add_node("Cast", "image", to=TensorProto.FLOAT), [side_px, -1])
        x = self.add_node("Sub", x, np.broadcast_to(255 * mean, (side_px, 3)).ravel())
        x = self.add_node("Reshape", x, [grid_size, patch_px, grid_size, -1])
        x = self.add_node("Reshape", self.add_node("Transpose", x, perm=[0, 2, 1, 3]), [grid_size**2, -1])
        return self.add_node("MatMul", x, kernel.reshape(-1, kernel.shape[-1]))

    def add_linear(self, x: str, name: str) -> str:
        """Only an encoder layer's product is quantizable. Heads are small, and stay in float32."""
        weight, bias = self._weights[f"{name}.weight"].T, self._weights[f"{name}.bias"]
        if ".encoder." not in name:
            return self.add_node("Add", self.add_node("MatMul", x, weight), bias)
        follows_activation = name.endswith(".fc2")
        if not (follows_activation or self._scale_all_tokens):
            return self.add_node("Add", self.add_node("MatMul", x, weight, prefix=QUANTIZABLE_PREFIX), bias)
        # Dynamic quantization has one scale for a tensor, so a few outlier tokens would round all others to zero.
        magnitudes = x if follows_activation else self.add_node("Abs", x)
        scale = self.add_node("Max", self.add_node("ReduceMax", magnitudes, [-1]), _MIN_TOKEN_SCALE)
        x = self.add_node("Mul", x, self.add_node("Reciprocal", scale))
        product = self.add_node("MatMul", x, weight, prefix=QUANTIZABLE_PREFIX)
        return self.add_node("Add", self.add_node("Mul", product, scale), bias)

    def add_layer_norm(self, x: str, name: str) -> str:
        scale, shift = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return self.add_node("LayerNormalization", x, scale, shift, epsilon=self._epsilon)

    def add_l2_normalization(self, x: str) -> str:
        return self.add_node("Div", x, self.add_node("ReduceL2", x, [-1]))

    def add_gelu(self, x: str) -> str:
        gate = self.add_node("Add", self.add_node("Erf", self.add_node("Div", x, 2**0.5)), 1.0)
        return self.add_node("Mul", self.add_node("Mul", x, gate), 0.5)

    def add_quick_gelu(self, x: str) -> str:
        return self.add_node("Mul", x, self.add_node("Sigmoid", self.add_node("Mul", x, 1.702)))

    def add_attention(self, queries: str, x: str, name: str, mask: Array | None = None) -> str:
        def split_heads(tokens: str, part: str, permutation: list[int]) -> str:
            heads = self.add_node("Reshape", self.add_linear(tokens, f"{name}.{part}_proj"), [0, -1, _HEAD_WIDTH])
            return self.add_node("Transpose", heads, perm=permutation)

        scores = self.add_node("MatMul", split_heads(queries, "q", [1, 0, 2]), split_heads(x, "k", [1, 2, 0]))
        scores = self.add_node("Mul", scores, _HEAD_WIDTH**-0.5)
        weights = self.add_node("Softmax", scores if mask is None else self.add_node("Add", scores, mask))
        mixed = self.add_node("MatMul", weights, split_heads(x, "v", [1, 0, 2]))
        mixed = self.add_node("Reshape", self.add_node("Transpose", mixed, perm=[1, 0, 2]), [0, -1])
        return self.add_linear(mixed, f"{name}.out_proj")

    def add_feed_forward(self, x: str, norm_name: str, name: str, add_activation: Callable[[str], str]) -> str:
        hidden = add_activation(self.add_linear(self.add_layer_norm(x, norm_name), f"{name}.fc1"))
        return self.add_node("Add", x, self.add_linear(hidden, f"{name}.fc2"))

    def add_encoder(self, x: str, tower: str, add_activation: Callable[[str], str], mask: Array | None = None) -> str:
        for layer in (f"{tower}.encoder.layers.{index}" for index in range(_LAYER_COUNT)):
            normalized = self.add_layer_norm(x, f"{layer}.layer_norm1")
            x = self.add_node("Add", x, self.add_attention(normalized, normalized, f"{layer}.self_attn", mask))
            x = self.add_feed_forward(x, f"{layer}.layer_norm2", f"{layer}.mlp", add_activation)
        return x

    def build_model(self, **outputs: str) -> onnx.ModelProto:
        """`outputs` maps each graph output's name to the tensor that it exposes."""
        self._nodes += [helper.make_node("Identity", [tensor], [name]) for name, tensor in outputs.items()]
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self._nodes, "tower", self._inputs, results, self._constants)
        return helper.make_model(graph, ir_version=_IR_VERSION, opset_imports=[helper.make_opsetid("", _OPSET)])

    def _add_constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self._constants.append(numpy_helper.from_array(array, name := next(self._names)))
        return name
