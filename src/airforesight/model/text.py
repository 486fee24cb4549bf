"""The text encoder."""

import torch
from torch import Tensor, nn

from airforesight.engine.design import Design
from airforesight.engine.words import PADDING_ID, RESERVED_IDS
from airforesight.model.layers import mlp


class TextEncoder(nn.Module):
    """Reads which kinds and colours an instruction would accept. It has no positions, so length does not matter."""

    def __init__(self, design: Design, width: int) -> None:
        super().__init__()
        self.words = nn.Embedding(RESERVED_IDS + len(design.vocabulary), width)
        self.convolutions = nn.ModuleList(nn.Conv1d(width, width, 5, padding=2) for _ in range(3))
        self.head = mlp(width, 2 * width, len(design.kinds) + len(design.colours))

    def forward(self, word_ids: Tensor) -> Tensor:
        """From (batch, words) to one logit for each kind, then each colour."""
        present = (word_ids != PADDING_ID)[:, None].float()
        features = self.words(word_ids).transpose(1, 2) * present
        for convolution in self.convolutions[:-1]:
            features = features + torch.relu(convolution(features)) * present
        return self.head((torch.relu(self.convolutions[-1](features)) * present).amax(-1))
