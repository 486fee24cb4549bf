"""Builds the text and image towers of SigLIP and OWL-ViT as ONNX graphs."""

from collections.abc import Callable, Mapping

import numpy as np
import onnx
from scipy import special

from airforesight.geometry.frames import Array
from airforesight.perception.encoders import OWL_PX, OWL_TOKEN_COUNT, SIGLIP_PX, SIGLIP_TOKEN_COUNT
from airforesight.perception.onnx_writer import GraphWriter

_OWL_GRID_SIZE = 24
_OWL_MEAN = np.array([0.48145466, 0.4578275, 0.40821073])
_OWL_DEVIATION = np.array([0.26862954, 0.26130258, 0.27577711])

Weights = Mapping[str, Array]


def build_siglip_text(weights: Weights) -> onnx.ModelProto:
    """An image's logit for the text is its embedding times the output `embedding`, plus `offset`."""
    graph = GraphWriter(weights, epsilon=1e-6, scale_all_tokens=True)
    x = graph.add_encoder(graph.add_token_embedding("text_model", SIGLIP_TOKEN_COUNT), "text_model", graph.add_gelu)
    x = graph.add_layer_norm(graph.add_node("Gather", x, [SIGLIP_TOKEN_COUNT - 1]), "text_model.final_layer_norm")
    x = graph.add_l2_normalization(graph.add_linear(x, "text_model.head"))
    return graph.build_model(
        embedding=graph.add_node("Mul", x, np.exp(weights["logit_scale"])),
        offset=graph.add_node("Identity", weights["logit_bias"]),
    )


def build_siglip_image(weights: Weights) -> onnx.ModelProto:
    tower, head = "vision_model", "vision_model.head"
    projections = {
        f"{head}.attention.{part}_proj.{parameter}": values
        for parameter in ("weight", "bias")
        for part, values in zip("qkv", np.split(weights[f"{head}.attention.in_proj_{parameter}"], 3), strict=True)
    }
    graph = GraphWriter({**weights, **projections}, epsilon=1e-6)
    shifts = (
        weights[f"{tower}.embeddings.position_embedding.weight"] + weights[f"{tower}.embeddings.patch_embedding.bias"]
    )
    x = graph.add_node("Add", graph.add_patch_embedding(tower, SIGLIP_PX, 0.5, 0.5), shifts)
    x = graph.add_layer_norm(graph.add_encoder(x, tower, graph.add_gelu), f"{tower}.post_layernorm")
    x = graph.add_attention(graph.add_node("Identity", weights[f"{head}.probe"][0]), x, f"{head}.attention")
    x = graph.add_feed_forward(x, f"{head}.layernorm", f"{head}.mlp", graph.add_gelu)
    return graph.build_model(embedding=graph.add_l2_normalization(x))


def build_owl_text(weights: Weights) -> onnx.ModelProto:
    graph, tower = GraphWriter(weights, epsilon=1e-5, scale_all_tokens=True), "owlvit.text_model"
    causal_mask = np.triu(np.full((OWL_TOKEN_COUNT, OWL_TOKEN_COUNT), -1e4), 1)
    x = graph.add_encoder(graph.add_token_embedding(tower, OWL_TOKEN_COUNT), tower, graph.add_quick_gelu, causal_mask)
    # The end-of-text token has the highest id.
    x = graph.add_layer_norm(graph.add_node("Gather", x, graph.add_node("ArgMax", "ids")), f"{tower}.final_layer_norm")
    x = graph.add_node("MatMul", x, weights["owlvit.text_projection.weight"].T)
    return graph.build_model(embedding=graph.add_l2_normalization(x))


def build_owl_image(weights: Weights) -> onnx.ModelProto:
    """Outputs one box per patch, as center and size in fractions of the image's side.

    A box's logit for a text is its row of `embeddings` times the text's embedding, plus its row of `offsets`.
    """
    graph, tower = GraphWriter(weights, epsilon=1e-5), "owlvit.vision_model"
    x = graph.add_patch_embedding(tower, OWL_PX, _OWL_MEAN, _OWL_DEVIATION)
    x = graph.add_node("Concat", weights[f"{tower}.embeddings.class_embedding"][None], x, axis=0)
    x = graph.add_node("Add", x, weights[f"{tower}.embeddings.position_embedding.weight"])
    x = graph.add_encoder(graph.add_layer_norm(x, f"{tower}.pre_layernorm"), tower, graph.add_quick_gelu)
    x = graph.add_layer_norm(x, f"{tower}.post_layernorm")
    patch_tokens = graph.add_node("Slice", x, [1], [_OWL_GRID_SIZE**2 + 1])
    x = graph.add_layer_norm(graph.add_node("Mul", patch_tokens, graph.add_node("Slice", x, [0], [1])), "layer_norm")

    gain = graph.add_node("Add", graph.add_node("Elu", graph.add_linear(x, "class_head.logit_scale")), 1.0)
    hidden = graph.add_gelu(graph.add_linear(x, "box_head.dense0"))
    hidden = graph.add_gelu(graph.add_linear(hidden, "box_head.dense1"))
    box_logits = graph.add_node("Add", graph.add_linear(hidden, "box_head.dense2"), _compute_owl_anchor_logits())
    return graph.build_model(
        embeddings=graph.add_node("Mul", graph.add_l2_normalization(graph.add_linear(x, "class_head.dense0")), gain),
        offsets=graph.add_node("Mul", graph.add_linear(x, "class_head.logit_shift"), gain),
        boxes=graph.add_node("Sigmoid", box_logits),
    )


GRAPH_BUILDERS: dict[str, Callable[[Weights], onnx.ModelProto]] = {
    "siglip_text": build_siglip_text,
    "siglip_image": build_siglip_image,
    "owl_text": build_owl_text,
    "owl_image": build_owl_image,
}


def _compute_owl_anchor_logits() -> Array:
    x, y = np.meshgrid(*[np.arange(1, _OWL_GRID_SIZE + 1) / _OWL_GRID_SIZE] * 2)
    boxes = np.column_stack([x.ravel(), y.ravel(), np.full((_OWL_GRID_SIZE**2, 2), 1 / _OWL_GRID_SIZE)])
    return np.asarray(special.logit((boxes + 1e-4) / (1 + 2e-4)))
