"""The `grounded` trunk: tracks and depth take the place of pixels, so the simulator's look cannot reach its weights."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from airforesight.engine import grounded_inputs as layout
from airforesight.engine.design import Design
from airforesight.geometry.cameras import MOUNTS
from airforesight.model.layers import Transformer, mlp
from airforesight.model.trunk import CONTENT_GRID, Tensors, Trunk
from airforesight.model.vision import compute_body_rays

_WIDTH, _HEAD_COUNT, _LAYER_COUNT = 64, 2, 3
_PATCH_PX = layout.DEPTH_PX // CONTENT_GRID
_TRACK_INPUT_COUNT, _RANGE_UNIT_M, _NEAR_UNIT_M = 10, 40.0, 8.0
_SCORE_SCALE = 8.0
_MASKED = -1e4
"""Large but finite, so that it survives half precision."""


class GroundedTrunk(Trunk):
    """Content tokens embed depth patches. Context tokens carry the track that attention selects, in its view."""

    width = feature_width = _WIDTH
    content_rays: Tensor
    view_axes: Tensor

    def __init__(self, design: Design) -> None:
        super().__init__()
        axes = torch.tensor([MOUNTS[view].rotation[:, 0].tolist() for view in design.views])
        self.register_buffer("view_axes", axes, persistent=False)
        self.register_buffer("content_rays", compute_body_rays(design, CONTENT_GRID), persistent=False)
        self.depth_encoder = mlp(_PATCH_PX**2 + 1, _WIDTH, _WIDTH)
        self.content = mlp(_WIDTH + 3, _WIDTH, _WIDTH)
        self.content_position = nn.Parameter(0.2 * torch.randn(len(design.views), CONTENT_GRID**2, _WIDTH))
        self.track_score = mlp(3, _WIDTH, 1)
        self.track_value = mlp(_TRACK_INPUT_COUNT, 2 * _WIDTH, _WIDTH)
        self.context_position = nn.Parameter(0.2 * torch.randn(len(design.views), _WIDTH))
        self.backbone = Transformer(_WIDTH, _HEAD_COUNT, _LAYER_COUNT)

    def read(self, word_ids: Tensor) -> Tensors:
        """The instruction reaches this trunk only through the tracks."""
        return {}

    def see(self, frames: Tensor) -> Tensors:
        """`frames` is the input `nearness`: (batch, views, DEPTH_PX, DEPTH_PX), where 0 is no reading."""
        nearness = frames.float().unflatten(3, (CONTENT_GRID, _PATCH_PX)).unflatten(2, (CONTENT_GRID, _PATCH_PX))
        patches = nearness.transpose(3, 4).flatten(4).flatten(2, 3)
        reading_fraction = patches.clamp(max=1).mean(-1, keepdim=True)
        return {"content": self.depth_encoder(torch.cat([patches / 48 - 1, 2 * reading_fraction - 1], -1))}

    def view_tokens(self, inputs: Tensors) -> tuple[Tensor, Tensor]:
        """The attention logits are (batch, 1, tracks + 1). The last one stands for flying to no track."""
        tracks = inputs["tracks"]
        offsets_m, distances_m = tracks[..., layout.TRACK_OFFSET], tracks[..., layout.TRACK_DISTANCE, None]
        priority, is_confirmed = tracks[..., layout.TRACK_PRIORITY, None], tracks[..., layout.TRACK_IS_CONFIRMED, None]
        evidence = torch.cat([8 * priority - 4, is_confirmed, distances_m / _RANGE_UNIT_M], -1)
        scores = _SCORE_SCALE * self.track_score(evidence)[..., 0] + _MASKED * (
            1 - tracks[..., layout.TRACK_IS_PRESENT]
        )
        logits = functional.pad(scores, (0, 1))

        # The offset at three scales: its direction, the last few meters, and the glide path.
        geometry = [
            offsets_m[..., :2] / (distances_m + 1),
            (offsets_m / _NEAR_UNIT_M).tanh(),
            offsets_m[..., 2:] / _NEAR_UNIT_M + 1,
            (-distances_m / _NEAR_UNIT_M).exp(),
            distances_m / _RANGE_UNIT_M,
            is_confirmed,
            torch.ones_like(is_confirmed),
        ]
        weighted = logits.softmax(-1)[..., :-1, None] * self.track_value(torch.cat(geometry, -1))
        directions = offsets_m / (offsets_m.square().sum(-1, keepdim=True) + 1).sqrt()
        view_weights = (_SCORE_SCALE * directions @ self.view_axes.T).softmax(-1)
        context = view_weights.transpose(1, 2) @ weighted + weighted.sum(1, keepdim=True) + self.context_position

        level_rays = self.content_rays @ inputs["tilt"].transpose(1, 2)[:, None]
        content = self.content(torch.cat([inputs["content"], level_rays], -1)) + self.content_position
        return torch.cat([context[:, :, None], content], 2).flatten(1, 2), logits[:, None]

    def think(self, inputs: Tensors, tokens: Tensor, visible: Tensor) -> Tensor:
        return self.backbone(tokens, torch.where(visible, 0.0, _MASKED))
