"""The image encoder, and the 17 tokens that stand for each view."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from airforesight.engine.design import Design
from airforesight.geometry.cameras import MOUNTS, Pinhole
from airforesight.model.layers import mlp
from airforesight.model.trunk import CONTENT_GRID

PATCH_PX, ENCODER_WIDTH = 8, 64
_SALIENT_PATCHES = 48
_METRES_PER_UNIT = 30.0


class Patches(NamedTuple):
    """Each is (images, channels, rows, columns)."""

    features: Tensor
    class_logits: Tensor
    """Over the kinds, then the surfaces."""
    colour_logits: Tensor
    log_depth: Tensor


class Sight(NamedTuple):
    """What the encoder makes of a set of views, whatever the instruction. Each is (batch, views, items, ...)."""

    content: Tensor
    """Features, pooled to a 4 x 4 grid."""
    salient_index: Tensor
    """The patches most likely to show a thing. The rest of the fields describe these."""
    salient_features: Tensor
    kind_probability: Tensor
    colour_probability: Tensor


def _convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True))


class ImageEncoder(nn.Module):
    """A small CNN, pretrained to name what each patch shows. It takes the place of the paper's frozen EVA-CLIP."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        width = ENCODER_WIDTH
        self.stem = nn.Sequential(
            _convolution(3, width // 4, stride=2),
            _convolution(width // 4, width // 2, stride=2),
            _convolution(width // 2, width // 2),
            _convolution(width // 2, width, stride=2),
        )
        self.blocks = nn.ModuleList(_convolution(width, width) for _ in range(3))
        self._outputs = [len(design.kinds) + len(design.surfaces), len(design.colours), 1]
        self.head = nn.Sequential(
            nn.Conv2d(width, 2 * width, 1), nn.ReLU(True), nn.Conv2d(2 * width, sum(self._outputs), 1)
        )
        self._design = design

    def forward(self, images: Tensor) -> Patches:
        """`images` is (images, rows, columns, RGB), from 0 to 255."""
        features = self.stem((images.float() / 64 - 2).permute(0, 3, 1, 2))
        for block in self.blocks:
            features = features + block(features)
        return Patches(features, *self.head(features).float().split(self._outputs, dim=1))

    def see(self, frames: Tensor) -> Sight:
        """`frames` is (batch, views, rows, columns, RGB)."""
        patches = self.forward(frames.float().flatten(0, 1))

        def items(planes: Tensor) -> Tensor:
            return planes.float().reshape(*frames.shape[:2], planes.shape[1], -1).transpose(2, 3)

        kinds = items(patches.class_logits).softmax(-1)[..., : len(self._design.kinds)]
        index = kinds.sum(-1).topk(_SALIENT_PATCHES).indices

        def salient(values: Tensor) -> Tensor:
            return values.gather(2, index[..., None].expand(-1, -1, -1, values.shape[-1]))

        return Sight(
            content=items(functional.avg_pool2d(patches.features, self._design.image_px // PATCH_PX // CONTENT_GRID)),
            salient_index=index,
            salient_features=salient(items(patches.features)),
            kind_probability=salient(kinds),
            colour_probability=salient(items(patches.colour_logits)).softmax(-1),
        )


def compute_body_rays(design: Design, grid: int) -> Tensor:
    """(views, grid * grid, 3): the unit vector through the middle of each cell."""
    rays = Pinhole.square(grid, design.field_of_view_deg).rays.reshape(-1, 3)
    rays = np.stack([rays @ MOUNTS[view].rotation.T for view in design.views])
    return functional.normalize(torch.tensor(rays, dtype=torch.float32), dim=-1)


class ViewTokens(nn.Module):
    """The context token attends to the salient patches, by how well they fit the instruction."""

    patch_rays: Tensor
    content_rays: Tensor

    def __init__(self, design: Design, width: int) -> None:
        super().__init__()
        self.register_buffer("patch_rays", compute_body_rays(design, design.image_px // PATCH_PX), persistent=False)
        self.register_buffer("content_rays", compute_body_rays(design, CONTENT_GRID), persistent=False)
        self.norm = nn.LayerNorm(ENCODER_WIDTH)
        self.content = mlp(ENCODER_WIDTH + 3, width, width)
        self.content_position = nn.Parameter(0.2 * torch.randn(len(design.views), CONTENT_GRID**2, width))
        self.appearance = nn.Linear(ENCODER_WIDTH, 8)
        self.score = mlp(8 + 8, 16, 1)
        self.value = mlp(8 + 8, width, width)
        self.sharpness = nn.Parameter(torch.tensor(1.5))
        self.nothing_score = nn.Parameter(torch.tensor(-1.0))
        self.context_position = nn.Parameter(0.2 * torch.randn(len(design.views), 1, width))
        self._kinds = len(design.kinds)

    def forward(self, sight: Sight, wanted: Tensor, tilt: Tensor, height_m: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the tokens, and each context token's attention logits: the salient patches, then "not here"."""
        level_from_body = tilt.transpose(1, 2)[:, None]
        rays = (self.patch_rays @ level_from_body).gather(2, sight.salient_index[..., None].expand(-1, -1, -1, 3))
        # Where the ray meets level ground. It tells the range far better than a few pixels of size do.
        range_units = height_m.reshape(-1, 1, 1, 1) / (-rays[..., 2:]).clamp(min=0.1) / _METRES_PER_UNIT
        wanted = wanted[:, None, :, None]
        agreement = torch.cat(
            [
                sight.kind_probability @ wanted[:, :, : self._kinds],
                sight.colour_probability @ wanted[:, :, self._kinds :],
            ],
            -1,
        )
        clues = torch.cat(
            [
                self.appearance(self.norm(sight.salient_features)),
                agreement,
                rays,
                rays[..., :2] * range_units,
                range_units,
            ],
            -1,
        )
        scores = self.sharpness * (agreement + 1e-4).log().sum(-1) + self.score(clues)[..., 0]
        logits = torch.cat([scores, self.nothing_score.expand(*scores.shape[:2], 1)], -1)
        context = logits.softmax(-1)[:, :, None, :-1] @ self.value(clues) + self.context_position

        content = self.content(torch.cat([self.norm(sight.content), self.content_rays @ level_from_body], -1))
        return torch.cat([context, content + self.content_position], 2).flatten(1, 2), logits
