"""One subword tokenizer interface over both major versions of `tokenizers`.

A flight install gets version 1, while transformers, and so the `train` extra, still requires version 0.
"""

import json
from typing import Any

import tokenizers

_IS_VERSION_0 = tokenizers.__version__.startswith("0.")


class SubwordTokenizer:
    """Encodes text without padding or truncation. A special token in the text, such as "<image>", stays text."""

    def __init__(self, definition: str | bytes) -> None:
        """`definition` is the content of a `tokenizer.json`."""
        self._definition = json.dumps(json.loads(definition) | {"padding": None, "truncation": None})
        tokenizer: Any = tokenizers.Tokenizer.from_str(self._definition)
        if _IS_VERSION_0:
            tokenizer.encode_special_tokens = True
        self._encoder = tokenizer if _IS_VERSION_0 else tokenizer.compile()
        self._encode_options = {} if _IS_VERSION_0 else {"encode_special_tokens": True}

    @classmethod
    def from_bpe(cls, vocabulary_json: str, merges_text: str) -> "SubwordTokenizer":
        """Builds a CLIP-style tokenizer, which adds no start or end token, from `vocab.json` and `merges.txt`."""
        merges = [line.split() for line in merges_text.splitlines() if line and not line.startswith("#version")]
        model = {"type": "BPE", "vocab": json.loads(vocabulary_json), "merges": merges, "end_of_word_suffix": "</w>"}
        return cls(json.dumps({"version": "1.0", "model": model, "pre_tokenizer": {"type": "Whitespace"}}))

    def encode(self, text: str) -> list[int]:
        """Returns the token ids, including those that the definition's post-processor adds."""
        return [int(token_id) for token_id in self._encoder.encode(text, **self._encode_options).ids]

    def __reduce__(self) -> tuple[type["SubwordTokenizer"], tuple[str]]:
        # Version 0 does not pickle `encode_special_tokens`, so a worker process rebuilds the tokenizer.
        return SubwordTokenizer, (self._definition,)
