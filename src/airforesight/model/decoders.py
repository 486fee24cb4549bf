"""From latent tokens to maps, and from a waypoint to a local path."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from airforesight.engine.design import DECODER_HEAD_WIDTH, PATH_POINTS, WAYPOINT_INDEX, Design
from airforesight.model.layers import Transformer
from airforesight.model.trunk import Tensors

_PATH_VIEW_WIDTH, _PATH_WIDTH = 29, 64


def _sine_cosine_positions(side: int, width: int) -> Tensor:
    frequencies = 100.0 ** -torch.linspace(0, 1, width // 4) * 1.5
    angles = (torch.cartesian_prod(torch.arange(side), torch.arange(side))[..., None] * frequencies).flatten(1)
    return torch.cat([angles.sin(), angles.cos()], 1)


class MapDecoder(nn.Module):
    """MAE-style: mask tokens at fixed positions read a group of map tokens. Both maps share it and its map head."""

    positions: Tensor

    def __init__(self, design: Design, latent_width: int) -> None:
        super().__init__()
        width, self._design = design.decoder_width, design
        self._side, self._patch = design.map_cells // design.map_patch_cells, design.map_patch_cells
        self.register_buffer("positions", _sine_cosine_positions(self._side, width), persistent=False)
        self.embed = nn.Linear(latent_width, width)
        self.mask_token = nn.Parameter(torch.zeros(width))
        self.transformer = Transformer(width, width // DECODER_HEAD_WIDTH, design.decoder_layers)
        self.map_head = nn.Linear(width, len(design.map_classes) * self._patch**2)
        self.trajectory_head = nn.Linear(width, self._patch**2)

    def forward(self, map_tokens: Tensor) -> Tensors:
        """Logits, of those that the design has: the maps (batch, classes, cells, cells), and the trajectory."""
        groups = self.embed(map_tokens.flatten(0, 1))
        masks = (self.mask_token + self.positions).expand(len(groups), -1, -1)
        features = self.transformer(torch.cat([groups, masks], 1))[:, groups.shape[1] :]
        features, logits = features.unflatten(0, map_tokens.shape[:2]), {}
        if self._design.current_map:
            logits["current_map"] = self._unfold(self.map_head(features[:, 0]))
        if self._design.future_trajectory:
            logits["trajectory"] = self._unfold(self.trajectory_head(features[:, 0]))[:, 0]
        if self._design.future_map:
            logits["future_map"] = self._unfold(self.map_head(features[:, -1]))
        return logits

    def _unfold(self, patches: Tensor) -> Tensor:
        return functional.pixel_shuffle(patches.transpose(1, 2).unflatten(2, (self._side, self._side)), self._patch)


class PathDecoder(nn.Module):
    """TravelUAV's decoder: the front view and a waypoint give seven points. It learns their offsets from a line."""

    def __init__(self, design: Design, feature_width: int) -> None:
        super().__init__()
        self.view = nn.Sequential(nn.LayerNorm(feature_width), nn.Linear(feature_width, _PATH_VIEW_WIDTH), nn.ELU())
        self.offsets = nn.Sequential(
            nn.Linear(_PATH_VIEW_WIDTH + 3, _PATH_WIDTH), nn.ELU(), nn.Linear(_PATH_WIDTH, 3 * PATH_POINTS)
        )
        self._step_m = design.step_m

    def forward(self, front_features: Tensor, waypoint_m: Tensor) -> Tensor:
        """(batch, 7, 3), in the waypoint's frame."""
        line_m = waypoint_m[:, None] * (torch.arange(1, PATH_POINTS + 1) / (WAYPOINT_INDEX + 1))[:, None].to(waypoint_m)
        offsets_m: Tensor = self.offsets(torch.cat([self.view(front_features), waypoint_m / self._step_m], 1))
        return line_m + offsets_m.unflatten(1, (PATH_POINTS, 3))
