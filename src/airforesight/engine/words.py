"""Turns an instruction into the ids that a model knows."""

import re
import unicodedata
from collections.abc import Callable, Sequence

import numpy as np

from airforesight.engine.manifest import ModelFolder
from airforesight.errors import InputError
from airforesight.geometry.frames import Array
from airforesight.language.tokenizer import SubwordTokenizer

PADDING_ID, UNKNOWN_ID = 0, 1
RESERVED_IDS = 2

Encode = Callable[[str], list[int]]


def split_words(text: str) -> list[str]:
    """In lower case. Each mark is a word of its own."""
    return re.findall(r"\w+|[^\w\s]", unicodedata.normalize("NFKC", text).lower())


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        self._ids = {word: index for index, word in enumerate(words, RESERVED_IDS)}

    def encode(self, text: str) -> list[int]:
        return [self._ids.get(word, UNKNOWN_ID) for word in split_words(text)]


class _Subwords:
    """A pretrained tokenizer, whose ids are moved up to make room for ours."""

    def __init__(self, definition: bytes) -> None:
        self._tokenizer = SubwordTokenizer(definition)

    def encode(self, text: str) -> list[int]:
        return [token_id + RESERVED_IDS for token_id in self._tokenizer.encode(text)]


class Words:
    def __init__(self, model: ModelFolder) -> None:
        pretrained = [_Subwords(model.read(name)).encode for name in model.design.tokenizers]
        self._encoders: list[Encode] = list(pretrained) or [Vocabulary(model.design.vocabulary).encode]
        self._limit = model.design.max_words

    def encode(self, instruction: str) -> Array:
        """(tokenizers, max_words), padded at the end."""
        rows = [encode(instruction) for encode in self._encoders]
        if (longest := max(map(len, rows))) > self._limit:
            raise InputError(f"the instruction has {longest} words and marks: shorten it to {self._limit}.")
        return np.array([row + [PADDING_ID] * (self._limit - len(row)) for row in rows], np.int32)
