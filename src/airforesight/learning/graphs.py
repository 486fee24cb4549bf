"""A network as ONNX graphs of fixed shape, split by how often each has to run."""

import logging
import warnings
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import Tensor, nn

from airforesight.engine.grounded_inputs import DEPTH_PX, TRACK_COUNT, TRACK_FEATURE_COUNT
from airforesight.engine.hints import Hint
from airforesight.engine.words import UNKNOWN_ID
from airforesight.geometry.course import PROGRESS_SIZE
from airforesight.model.network import AirForesight
from airforesight.model.trunk import Tensors

# TensorRT 10 reads up to 20, and PyTorch's exporter writes none below 18.
_OPSET = 18


def _instruction(network: AirForesight, inputs: Tensors) -> Tensors:
    return network.trunk.read(inputs["word_ids"])


def policy_outputs(network: AirForesight, inputs: Tensors) -> Tensors:
    prediction = network(inputs)
    return {
        "waypoint_m": prediction.waypoint_m,
        "stop_probability": prediction.stop_logit.sigmoid(),
        "front_features": prediction.front_features,
    } | ({"map_tokens": prediction.map_tokens} if network.design.map_groups else {})


def _maps(network: AirForesight, inputs: Tensors) -> Tensors:
    assert network.map_decoder is not None
    logits = network.map_decoder(inputs["map_tokens"])
    return {name: each.sigmoid() if name == "trajectory" else each for name, each in logits.items()}


def _path(network: AirForesight, inputs: Tensors) -> Tensors:
    return {"path_m": network.path_decoder(inputs["front_features"], inputs["waypoint_m"])}


class Part(nn.Module):
    """One part of the network, with inputs of the right names and shapes."""

    def __init__(
        self, network: AirForesight, function: Callable[[AirForesight, Tensors], Tensors], **example: Tensor
    ) -> None:
        super().__init__()
        self.network, self.function, self.example = network, function, example

    def forward(self, *inputs: Tensor) -> Tensors:
        return self.function(self.network, dict(zip(self.example, inputs, strict=True)))

    def to_onnx(self, weights: Path | None = None) -> bytes:
        """With a path for them, the weights go there, and the graph names that file."""
        with torch.no_grad():
            output_names = list(self.eval()(*self.example.values()))
        return export_to_onnx(self, self.example, output_names, weights)


def export_to_onnx(module: nn.Module, example: Tensors, output_names: list[str], weights: Path | None = None) -> bytes:
    """Returns a graph with the names and fixed shapes of `example`. With `weights`, its weights go to that file."""
    # It warns of each torchvision operator that it cannot register, and of its own deprecations.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    inputs = tuple(example.values())
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore", FutureWarning)
        program = torch.onnx.export(
            module.eval(),
            inputs,
            input_names=list(example),
            output_names=output_names,
            opset_version=_OPSET,
            verbose=False,
        )
    assert program is not None
    # The exporter notes each node's source line, with the paths of the machine it ran on.
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()
    if weights is None:
        return bytes(program.model_proto.SerializeToString())
    from onnxscript import ir  # Flying on PyTorch does not need it.

    with TemporaryDirectory(dir=weights.parent, prefix=".") as scratch:
        ir.save(program.model, draft := Path(scratch, "graph.onnx"), external_data=weights.name)
        draft.with_name(weights.name).replace(weights)
        return draft.read_bytes()


def graphs_of(network: AirForesight) -> dict[str, Part]:
    design, trunk, zeros = network.design, network.trunk, torch.zeros
    word_ids = torch.full((1, max(len(design.tokenizers), 1), design.max_words), UNKNOWN_ID, dtype=torch.int32)
    with torch.no_grad():
        brief = trunk.read(word_ids)
    if design.reads_tracks:
        sensors = {
            "nearness": zeros(1, len(design.views), DEPTH_PX, DEPTH_PX, dtype=torch.uint8),
            "tracks": zeros(1, TRACK_COUNT, TRACK_FEATURE_COUNT),
        }
    else:
        sensors = {"frames": zeros(1, len(design.views), design.image_px, design.image_px, 3, dtype=torch.uint8)}
    graphs = {
        "instruction": Part(network, _instruction, word_ids=word_ids),
        "policy": Part(
            network,
            policy_outputs,
            **sensors,
            progress=zeros(1, PROGRESS_SIZE),
            tilt=torch.eye(3)[None],
            hint=zeros(1, len(Hint)),
            **({} if design.fuel == "off" else {"fuel": zeros(1, 1)}),
            **brief,
        ),
        "path": Part(network, _path, front_features=zeros(1, trunk.feature_width), waypoint_m=zeros(1, 3)),
        "maps": Part(network, _maps, map_tokens=zeros(1, design.map_groups, design.map_tokens, trunk.width)),
    }
    return {name: graphs[name] for name in design.graphs}
