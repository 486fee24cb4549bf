"""Pretrains `nano`'s text encoder on generated sentences."""

from collections.abc import Iterator
from itertools import count

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from airforesight.engine.design import Design
from airforesight.engine.words import PADDING_ID, Vocabulary
from airforesight.learning import wording
from airforesight.learning.loop import Losses, Run, Stage
from airforesight.learning.presets import Recipe
from airforesight.model.nano import NanoTrunk

_BATCH, _LEARNING_RATE = 96, 4e-3


def stage(trunk: NanoTrunk, design: Design, recipe: Recipe, run: Run) -> Stage[tuple[Tensor, Tensor]]:
    vocabulary, encoder = Vocabulary(design.vocabulary), trunk.text_encoder.requires_grad_(True)

    def batches(first: int) -> Iterator[tuple[Tensor, Tensor]]:
        for number in count(first):
            rng = np.random.default_rng([recipe.seed, run.shard.rank, number])
            sentences, wanted = zip(*(wording.example(design, rng) for _ in range(_BATCH)), strict=True)
            word_ids = [torch.tensor(vocabulary.encode(sentence)) for sentence in sentences]
            yield pad_sequence(word_ids, batch_first=True, padding_value=PADDING_ID), torch.tensor(np.stack(wanted))

    def losses_of(batch: tuple[Tensor, Tensor]) -> Losses:
        word_ids, wanted = batch
        return {"total": functional.binary_cross_entropy_with_logits(encoder(word_ids), wanted) * wanted.shape[1]}

    return Stage("text_encoder", encoder, batches, losses_of, recipe.scaled(recipe.text_steps), _LEARNING_RATE)
