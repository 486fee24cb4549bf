"""Two short collected episodes, and tiny random models of the real pretrained classes."""

import json
import shutil

import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from airforesight.learning.data.collect import collect

SEEDS = (25, 284)
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "."]
WORDS = [*SPECIAL, "the", "purple", "truck", "forklift", "road", "river", "building", "tree", "car", "find", "<image>"]
SMALL = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
LLAMA = SMALL | {"model_type": "llama", "vocab_size": len(WORDS), "num_key_value_heads": 2, "pad_token_id": 0}


@pytest.fixture(scope="session")
def collected(tmp_path_factory):
    """Read only."""
    folder = tmp_path_factory.mktemp("collected")
    assert [collect(folder, seed) for seed in SEEDS] == ["", ""]
    return folder


@pytest.fixture
def dataset(collected, tmp_path):
    return shutil.copytree(collected, tmp_path / "my données")


@pytest.fixture
def as_downloaded(dataset):
    """Without our additions, as OpenUAV comes."""
    for episode in dataset.glob("target/*"):
        (episode / "airforesight.json").unlink()
        shutil.rmtree(episode / "truth")
        descriptions = ["A truck north of a pond, 20 degrees askew, with a shop on the left.", "It is purple."]
        (episode / "object_description.json").write_text(json.dumps(descriptions))
    return dataset


def save_tokenizer(folder):
    tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(WORDS)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A", special_tokens=[("[CLS]", 2)])
    tokenizer.add_special_tokens(["<image>"])
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """For each of `paper` and `onboard`, the settings that make it tiny."""
    folder = tmp_path_factory.mktemp("bases")
    torch.manual_seed(0)
    paper = transformers.InstructBlipConfig(
        vision_config=SMALL | {"image_size": 64, "patch_size": 8, "initializer_range": 0.02},
        qformer_config=SMALL | {"vocab_size": len(WORDS), "encoder_hidden_size": 32},
        text_config=LLAMA,
        num_query_tokens=4,
    )
    transformers.InstructBlipForConditionalGeneration(paper).save_pretrained(folder / "paper")
    onboard = transformers.Idefics3Config(
        vision_config=SMALL | {"image_size": 128, "patch_size": 4}, text_config=LLAMA, scale_factor=4, pad_token_id=0
    )
    transformers.Idefics3ForConditionalGeneration(onboard).save_pretrained(folder / "onboard")
    for place in ("paper", "paper/qformer_tokenizer", "onboard"):
        save_tokenizer(folder / place)
    small = {"image_px": 64, "max_words": 80, "lora_rank": 2, "decoder_width": 32, "map_cells": 32, "batch": 2}
    return {preset: small | {"base_model": str(folder / preset)} for preset in ("paper", "onboard")}


@pytest.fixture(scope="session")
def tiny_labellers(tmp_path_factory):
    """The options of `annotate` that choose a tiny GroundingDINO and a tiny SAM."""
    folder = tmp_path_factory.mktemp("labellers")
    torch.manual_seed(0)
    backbone = transformers.SwinConfig(embed_dim=8, depths=[1, 1, 1], num_heads=[1, 1, 1], out_indices=[2, 3])
    detector = transformers.GroundingDinoConfig(
        backbone_config=backbone,
        text_config=SMALL | {"model_type": "bert", "vocab_size": 1100},
        **dict.fromkeys(("d_model", "encoder_ffn_dim", "decoder_ffn_dim"), 32),
        **dict.fromkeys(("encoder_layers", "decoder_layers", "num_feature_levels", "num_queries"), 2),
    )
    transformers.GroundingDinoForObjectDetection(detector).save_pretrained(folder / "detector")
    # GroundingDINO finds the borders between phrases by BERT's own ids.
    vocabulary = {f"[unused{index}]": index for index in range(1100)}
    for word, index in {"[PAD]": 0, "[UNK]": 100, "[CLS]": 101, "[SEP]": 102, "[MASK]": 103, ".": 1012}.items():
        vocabulary[word] = vocabulary.pop(f"[unused{index}]")
    for index, word in enumerate(WORDS[6:-1], 200):
        vocabulary[word] = vocabulary.pop(f"[unused{index}]")
    images = transformers.GroundingDinoImageProcessorPil(size={"shortest_edge": 64, "longest_edge": 64})
    tokenizer = transformers.BertTokenizer(vocab=vocabulary)
    transformers.GroundingDinoProcessor(images, tokenizer).save_pretrained(folder / "detector")

    vision = {"hidden_size": 32, "mlp_dim": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 128}
    segmenter = transformers.SamConfig(
        vision_config=vision | {"output_channels": 32, "num_pos_feats": 16, "global_attn_indexes": [0]},
        prompt_encoder_config={"hidden_size": 32, "image_size": 128},
        mask_decoder_config={"hidden_size": 32, "mlp_dim": 32, "num_attention_heads": 2, "iou_head_hidden_dim": 32},
    )
    transformers.SamModel(segmenter).save_pretrained(folder / "segmenter")
    images = transformers.SamImageProcessorPil(size={"longest_edge": 128}, pad_size={"height": 128, "width": 128})
    transformers.SamProcessor(images).save_pretrained(folder / "segmenter")
    return ["--detector", folder / "detector", "--segmenter", folder / "segmenter"]
