"""Downloads the detector's pretrained models and converts them to ONNX graphs, once. Later runs need no network."""

import hashlib
import logging
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from huggingface_hub import cached_assets_path, hf_hub_download

from airforesight.downloads import limit_timeout
from airforesight.engine.choice import BackendChoice, choose_tensorrt
from airforesight.engine.onnxruntime_check import require_onnxruntime
from airforesight.errors import InputError
from airforesight.files import replacing, write_atomically
from airforesight.geometry.frames import Array
from airforesight.perception import vocabulary
from airforesight.perception.encoders import OwlTextEncoder, SiglipTextEncoder
from airforesight.progress import console


class PretrainedModel(NamedTuple):
    repository: str
    commit: str
    files: Mapping[str, str]
    """Maps a local file name to the repository file that is copied unchanged."""
    towers: tuple[str, ...] = ()


_FORMAT_VERSION = "2"
SIGLIP = PretrainedModel(
    "google/siglip-base-patch16-224",
    "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    {"siglip_tokenizer.json": "tokenizer.json"},
    ("siglip_text", "siglip_image"),
)
OWL_VIT = PretrainedModel(
    "google/owlvit-base-patch32",
    "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    {"owl_vocabulary.json": "vocab.json", "owl_merges.txt": "merges.txt"},
    ("owl_text", "owl_image"),
)
MINILM = PretrainedModel(
    "Xenova/all-MiniLM-L6-v2",
    "751bff37182d3f1213fa05d7196b954e230abad9",
    {"minilm_tokenizer.json": "tokenizer.json", "minilm.int8.onnx": "onnx/model_quantized.onnx"},
)


def get_model_directory() -> Path:
    """The directory is in Hugging Face's cache, so `HF_HOME` moves it."""
    return cached_assets_path("airforesight", "perception", _FORMAT_VERSION)


def find_missing_files(backend: BackendChoice) -> dict[str, PretrainedModel]:
    """Maps each file that is not prepared yet to its source. TensorRT also needs the image towers in float32."""
    uses_tensorrt, required = choose_tensorrt(backend) is not None, dict[str, PretrainedModel]()
    for model in (SIGLIP, OWL_VIT, MINILM):
        graphs = [f"{tower}.int8.onnx" for tower in model.towers]
        graphs += [f"{tower}.onnx" for tower in model.towers if uses_tensorrt and tower.endswith("image")]
        required |= dict.fromkeys((*model.files, *graphs), model)
    return {name: model for name, model in required.items() if not (get_model_directory() / name).exists()}


def prepare_models(backend: BackendChoice) -> Path:
    """Creates the missing files, and returns their directory.

    Raises:
        InputError: If a model cannot be downloaded.
    """
    directory = get_model_directory()
    for model, files in groupby(find_missing_files(backend).items(), key=lambda item: item[1]):
        console.print(f"Preparing {model.repository} for the detector. This happens once.")
        for name, _ in files:
            if name in model.files:
                write_atomically(directory / name, download_file(model, model.files[name]).read_bytes())
            else:
                write_graph(download_file(model, "model.safetensors"), directory / name)
    if not _get_class_embeddings_path(directory).exists():
        _write_class_embeddings(directory)
    return directory


def load_class_embeddings(directory: Path) -> dict[str, Array]:
    """Returns the text embeddings of `vocabulary.CLASSES`, under the keys "owl" and "siglip"."""
    with np.load(_get_class_embeddings_path(directory)) as arrays:
        return dict(arrays)


def _get_class_embeddings_path(directory: Path) -> Path:
    prompts = repr((vocabulary.CLASSES, vocabulary.OWL_TEMPLATES, vocabulary.SIGLIP_TEMPLATES))
    return directory / f"classes.{hashlib.sha256(prompts.encode()).hexdigest()[:12]}.npz"


def _write_class_embeddings(directory: Path) -> None:
    owl, siglip = (
        np.array([vocabulary.embed_noun(encoder, name) for name in vocabulary.CLASSES])
        for encoder in (OwlTextEncoder(directory), SiglipTextEncoder(directory))
    )
    with replacing(_get_class_embeddings_path(directory)) as temporary_path, temporary_path.open("wb") as file:
        np.savez(file, owl=owl, siglip=siglip)


def download_file(model: PretrainedModel, name: str) -> Path:
    limit_timeout()
    try:
        return Path(hf_hub_download(model.repository, name, revision=model.commit))
    except Exception as error:  # noqa: BLE001 - the hub client raises the errors of whichever HTTP library it uses.
        raise InputError(
            f"the detector needs {model.repository}, which cannot be downloaded ({type(error).__name__}): run "
            f"`airforesight compile --search` with a network, or copy {get_model_directory()} from a computer that has."
        ) from None


def write_graph(weights_path: Path, graph_path: Path) -> None:
    """Writes the tower that the name of `graph_path` gives, quantized if the name contains ".int8"."""
    require_onnxruntime()
    # Imported here because a flight with prepared graphs needs none of them.
    from onnxruntime.quantization import quantize_dynamic
    from safetensors.numpy import load_file

    from airforesight.perception.encoder_graphs import GRAPH_BUILDERS
    from airforesight.perception.onnx_writer import QUANTIZABLE_PREFIX

    graph = GRAPH_BUILDERS[graph_path.name.partition(".")[0]](load_file(weights_path))
    with replacing(graph_path) as temporary_path:
        if ".int8" not in graph_path.name:
            temporary_path.write_bytes(graph.SerializeToString())
            return
        # The quantizer warns about a preprocessing step that only helps convolutions.
        logging.disable(logging.WARNING)
        try:
            # 7-bit weights cannot saturate AVX2's 8-bit products, so ONNX Runtime keeps its faster kernel.
            quantize_dynamic(
                graph,
                temporary_path,
                op_types_to_quantize=["MatMul"],
                nodes_to_quantize=[node.name for node in graph.graph.node if node.name.startswith(QUANTIZABLE_PREFIX)],
                per_channel=True,
                reduce_range=True,
            )
        finally:
            logging.disable(logging.NOTSET)
