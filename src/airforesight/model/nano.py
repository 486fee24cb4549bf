"""The `nano` trunk: small encoders that are pretrained in the simulator, and a small transformer."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from airforesight.engine.design import Design
from airforesight.geometry.course import HEIGHT
from airforesight.model.layers import Transformer
from airforesight.model.text import TextEncoder
from airforesight.model.trunk import Tensors, Trunk
from airforesight.model.vision import ENCODER_WIDTH, ImageEncoder, Sight, ViewTokens

_WIDTH, _HEADS, _LAYERS = 64, 2, 3


class NanoTrunk(Trunk):
    width, feature_width = _WIDTH, ENCODER_WIDTH

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.text_encoder = TextEncoder(design, _WIDTH)
        self.image_encoder = ImageEncoder(design)
        self.instruction_token = nn.Linear(len(design.kinds) + len(design.colours), _WIDTH)
        self.views = ViewTokens(design, _WIDTH)
        self.backbone = Transformer(_WIDTH, _HEADS, _LAYERS)

    def train(self, mode: bool = True) -> "NanoTrunk":
        super().train(mode)
        self.image_encoder.eval()
        return self

    def read(self, word_ids: Tensor) -> Tensors:
        return {"wanted": self.text_encoder(word_ids[:, 0]).float().sigmoid()}

    def see(self, frames: Tensor) -> Tensors:
        return self.image_encoder.see(frames)._asdict()

    def view_tokens(self, inputs: Tensors) -> tuple[Tensor, Tensor]:
        sight = Sight(*(inputs[name] for name in Sight._fields))
        return self.views(sight, inputs["wanted"], inputs["tilt"], inputs["progress"][:, HEIGHT])

    def think(self, inputs: Tensors, tokens: Tensor, visible: Tensor) -> Tensor:
        # Large but finite, so that it survives half precision.
        bias = functional.pad(functional.pad(torch.where(visible, 0.0, -1e4), (0, 0, 1, 0), value=-1e4), (1, 0))
        return self.backbone(torch.cat([self.instruction_token(inputs["wanted"])[:, None], tokens], 1), bias)[:, 1:]
