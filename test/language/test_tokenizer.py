"""The subword tokenizer."""

import json
import pickle

from airforesight.language.tokenizer import SubwordTokenizer

SPECIAL_TOKEN = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": True}
DEFINITION = {
    "version": "1.0",
    "truncation": {"direction": "Right", "max_length": 2, "strategy": "LongestFirst", "stride": 0},
    "padding": {"strategy": {"Fixed": 8}, "direction": "Right", "pad_id": 0, "pad_type_id": 0, "pad_token": "?"},
    "added_tokens": [SPECIAL_TOKEN | {"id": 4, "content": "<image>"}],
    "pre_tokenizer": {"type": "Whitespace"},
    "model": {"type": "WordLevel", "vocab": {"?": 0, "red": 1, "car": 2, "image": 3, "<image>": 4}, "unk_token": "?"},
}


def test_encode_ignores_the_padding_and_truncation_of_the_definition():
    assert SubwordTokenizer(json.dumps(DEFINITION)).encode("red car red") == [1, 2, 1]


def test_special_token_in_the_text_stays_text_after_pickling():
    tokenizer = pickle.loads(pickle.dumps(SubwordTokenizer(json.dumps(DEFINITION))))
    assert tokenizer.encode("<image>") == [0, 3, 0]


def test_bpe_files_merge_up_to_the_end_of_each_word():
    vocabulary = {"c": 0, "a": 1, "r": 2, "r</w>": 3, "ca": 4, "car</w>": 5, "a</w>": 6}
    tokenizer = SubwordTokenizer.from_bpe(json.dumps(vocabulary), "#version: 0.2\nc a\nca r</w>\n")
    assert tokenizer.encode("a car carr") == [6, 5, 4, 2, 3]
