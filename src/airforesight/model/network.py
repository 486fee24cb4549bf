"""AirForesight: imagine the map now, then the map to come, then choose a waypoint."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from airforesight.engine.design import Design
from airforesight.engine.hints import Hint
from airforesight.geometry.course import PROGRESS_SIZE
from airforesight.model.decoders import MapDecoder, PathDecoder
from airforesight.model.fuel import FuelGate
from airforesight.model.grounded import GroundedTrunk
from airforesight.model.layers import mlp
from airforesight.model.nano import NanoTrunk
from airforesight.model.trunk import TOKENS_A_VIEW, Tensors, Trunk

FUEL_WEIGHTS = "fuel_gate."

_PROGRESS_UNIT_M = 20.0
_WIDEST_HEAD = 2048
_HEAD_OUTPUTS = 5


class Prediction(NamedTuple):
    direction: Tensor
    """A unit vector in the levelled body frame."""
    distance_m: Tensor
    stop_logit: Tensor
    need: Tensor | None
    """The fuel fraction that it expects the rest of the way to take."""
    features: Tensor
    """All that the four above follow from, besides the fuel."""
    map_tokens: Tensor
    """(batch, groups, tokens, width)"""
    front_features: Tensor
    attention_logits: Tensor | None

    @property
    def waypoint_m(self) -> Tensor:
        return self.direction * self.distance_m[:, None]


def structured_causal_mask(inputs: int, groups: int, map_tokens: int) -> Tensor:
    """True where the row's token may see the column's.

    The order is inputs, current map, future map, waypoint. Inputs are causal among themselves.
    A query sees the inputs, the earlier groups and itself, but not the rest of its own group.
    """
    group = torch.cat([torch.arange(inputs), inputs + torch.arange(groups * map_tokens + 1) // map_tokens])
    return (group[:, None] > group) | torch.eye(len(group), dtype=torch.bool)


def _trunk_of(design: Design, frozen_dtype: torch.dtype) -> Trunk:
    if design.preset == "nano":
        return NanoTrunk(design)
    if design.reads_tracks:
        return GroundedTrunk(design)
    from airforesight.model import pretrained  # It takes seconds to import transformers.

    return (pretrained.OnboardTrunk if design.preset == "onboard" else pretrained.PaperTrunk)(design, frozen_dtype)


class AirForesight(nn.Module):
    visible: Tensor

    def __init__(self, design: Design, frozen_dtype: torch.dtype = torch.float32) -> None:
        """A `frozen_dtype` other than float32 saves memory, and needs autocast."""
        super().__init__()
        self.design, self.trunk = design, _trunk_of(design, frozen_dtype)
        width = self.trunk.width
        self.progress_token = mlp(PROGRESS_SIZE + len(Hint), min(width, _WIDEST_HEAD), width)
        self.queries = nn.Parameter(1.6 * width**-0.5 * torch.randn(design.map_groups * design.map_tokens + 1, width))
        self.waypoint_head = mlp(width, min(2 * width, _WIDEST_HEAD), _HEAD_OUTPUTS)
        self.map_decoder = MapDecoder(design, width) if design.map_groups else None
        self.path_decoder = PathDecoder(design, self.trunk.feature_width)
        self.fuel_gate = None if design.fuel == "off" else FuelGate(width, _HEAD_OUTPUTS)
        visible = structured_causal_mask(1 + len(design.views) * TOKENS_A_VIEW, design.map_groups, design.map_tokens)
        self.register_buffer("visible", visible, persistent=False)
        self._own = {name for name, parameter in self.named_parameters() if parameter.requires_grad}

    def forward(self, inputs: Tensors) -> Prediction:
        """`inputs` has `word_ids` or what the trunk read in them, and `frames` or what it saw in them.

        It also has `progress` and `tilt` from `Course.observe`, and `hint`, which is one-hot or all zeros.
        A design that reads fuel needs `fuel`. `grounded` has `tracks` and `nearness` in place of words and frames.
        """
        if "word_ids" in inputs:
            inputs = inputs | self.trunk.read(inputs["word_ids"])
        if (images := inputs.get("frames", inputs.get("nearness"))) is not None:
            inputs = inputs | self.trunk.see(images)
        views, attention_logits = self.trunk.view_tokens(inputs)
        progress_token = self.progress_token(torch.cat([inputs["progress"] / _PROGRESS_UNIT_M, inputs["hint"]], 1))
        tokens = torch.cat([progress_token[:, None], views, self.queries.expand(len(views), -1, -1)], 1)
        latent = self.trunk.think(inputs, tokens, self.visible)[:, -len(self.queries) :]
        # Holding course and height is most of a flight, so the head reads the progress directly too.
        features = latent[:, -1] + progress_token
        return Prediction(
            *self.decide(features, inputs.get("fuel")),
            features=features,
            map_tokens=latent[:, :-1].unflatten(1, (self.design.map_groups, self.design.map_tokens)),
            front_features=inputs["content"][:, self.design.views.index("front")].mean(1),
            attention_logits=attention_logits,
        )

    def decide(self, features: Tensor, fuel: Tensor | None) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
        """The first four fields of a prediction."""
        gated, adjustment, need = self.fuel_gate(features, fuel) if self.fuel_gate else (features, 0, None)
        outputs = (self.waypoint_head(gated) + adjustment).float()
        distance_m = self.design.step_m * functional.softplus(outputs[:, 3])
        return functional.normalize(outputs[:, :3], dim=1), distance_m, outputs[:, 4], need

    def learn_only_fuel(self) -> None:
        for name, parameter in self.named_parameters():
            parameter.requires_grad_(name.startswith(FUEL_WEIGHTS))

    def own_weights(self) -> Tensors:
        """All but those of a base model, which are loaded by its name."""
        weights = self.state_dict().items()
        return {name: each for name, each in weights if name in self._own or not self.design.base_model}
