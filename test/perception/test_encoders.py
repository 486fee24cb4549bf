"""The model store, and the parity of its graphs with transformers. The slow tests download 1.5 GB of weights."""

import shutil

import numpy as np
import pytest
from huggingface_hub import constants

from airforesight.errors import InputError
from airforesight.geometry.cameras import Pinhole
from airforesight.geometry.frames import Pose, rotation
from airforesight.model.hub import from_hub
from airforesight.perception import model_store
from airforesight.perception.encoders import OWL_PX, SIGLIP_PX, OwlEncoder, SiglipEncoder
from airforesight.sim.search_suite import search_episode


def render_red_car(side_px, field_of_view_deg):
    episode = search_episode(1_000_000)
    pose = Pose(episode.target_m + np.array([-9, 0, 5]), rotation(0, np.arctan2(4.5, 9)))
    return episode.world.scene.render(Pinhole.square(side_px, field_of_view_deg), pose).rgb


def test_failed_download_is_reported_with_the_remedy(tmp_path, monkeypatch):
    def raise_network_error(*_, **__):
        raise OSError

    monkeypatch.setattr(model_store, "get_model_directory", lambda: tmp_path)
    monkeypatch.setattr(model_store, "hf_hub_download", raise_network_error)
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 10**9)
    with pytest.raises(InputError, match="compile --search"):
        model_store.prepare_models("onnxruntime")
    assert constants.HF_HUB_ETAG_TIMEOUT < 2**31 / 1000, "a socket timeout must fit in 32 bits of milliseconds"


@pytest.mark.slow
def test_siglip_graphs_match_transformers():
    import torch
    from transformers import AutoModel, PreTrainedTokenizerFast

    directory, rgb = model_store.prepare_models("onnxruntime"), render_red_car(SIGLIP_PX, 40)
    phrases = ["red car", "blue car", "red tent", "lawn mower"]
    tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(directory / "siglip_tokenizer.json"), pad_token="</s>")
    prompts = [f"a photo of a {phrase}" for phrase in phrases]
    ids = tokenizer(prompts, padding="max_length", max_length=64, return_tensors="pt").input_ids
    reference = from_hub(AutoModel, model_store.SIGLIP.repository)
    expected = reference(ids, torch.tensor(rgb).permute(2, 0, 1)[None] / 127.5 - 1).logits_per_image[0]
    encoder = SiglipEncoder(directory, "onnxruntime")
    actual = encoder.embed_image(rgb) @ np.array([encoder.embed_phrase(phrase) for phrase in phrases]).T
    assert actual.tolist() == pytest.approx(expected.tolist(), abs=1.5)
    assert actual.argmax() == 0


def write_float32_owl(directory):
    for name in model_store.OWL_VIT.files:
        shutil.copy(model_store.get_model_directory() / name, directory)
    for tower in model_store.OWL_VIT.towers:
        path = directory / f"{tower}.onnx"
        model_store.write_graph(model_store.download_file(model_store.OWL_VIT, "model.safetensors"), path)
        path.rename(directory / f"{tower}.int8.onnx")
    return directory


# Each of the two towers adds up to 0.5 to a logit's error in int8, by an amount that depends on the CPU.
@pytest.mark.slow
@pytest.mark.parametrize(("precision", "logit_tolerance"), [("fp32", 0.02), ("int8", 1.5)])
def test_owl_graphs_match_transformers(tmp_path, precision, logit_tolerance):
    from transformers import AutoProcessor, OwlViTForObjectDetection

    repository, rgb = model_store.OWL_VIT.repository, render_red_car(OWL_PX, 90)
    inputs = from_hub(AutoProcessor, repository)(images=rgb, text=[["a red car"]], return_tensors="pt")
    expected = from_hub(OwlViTForObjectDetection, repository)(**inputs)
    int8_directory = model_store.prepare_models("onnxruntime")
    directory = int8_directory if precision == "int8" else write_float32_owl(tmp_path)
    boxes, logits = OwlEncoder(directory, "onnxruntime").score_boxes(rgb, ["red car"])
    assert logits.max() == pytest.approx(expected.logits.max().item(), abs=logit_tolerance)
    expected_box = OWL_PX * expected.pred_boxes[0, expected.logits.argmax()].detach().numpy()
    assert boxes[logits.argmax()] == pytest.approx(expected_box, abs=16)
