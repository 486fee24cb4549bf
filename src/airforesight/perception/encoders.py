"""Runs the pretrained encoders: SigLIP for crops, OWL-ViT for boxes, and MiniLM for sentence similarity.

A SigLIP or OWL-ViT logit is the dot product of an image embedding and a text embedding. Each has one extra last
element, which carries the model's additive offset.
"""

from functools import partial
from pathlib import Path

import numpy as np

from airforesight.engine.backend import Backend, OnnxRuntime
from airforesight.engine.choice import BackendChoice, choose_tensorrt
from airforesight.engine.fallback import Candidate, load_first_backend
from airforesight.engine.plans import TensorRt
from airforesight.engine.precision import Graph
from airforesight.engine.tensorrt_backend import TensorRtBackend
from airforesight.engine.trials import Trials
from airforesight.geometry.frames import Array
from airforesight.language.tokenizer import SubwordTokenizer

SIGLIP_PX, SIGLIP_TOKEN_COUNT = 224, 64
OWL_PX, OWL_TOKEN_COUNT = 768, 16

_SIGLIP_END_ID, _OWL_START_ID, _OWL_END_ID = 1, 49406, 49407
_MINILM_MAX_TOKEN_COUNT = 32


def _load_int8_tower(directory: Path, name: str, threads: int) -> Backend:
    return OnnxRuntime(Graph((directory / f"{name}.int8.onnx").read_bytes()), threads)


def _load_image_tower(directory: Path, name: str, side_px: int, backend: BackendChoice, threads: int) -> Backend:
    candidates = []
    if library := choose_tensorrt(backend):
        candidates.append(Candidate(library.name, partial(_load_tensorrt_tower, library, directory, name, side_px)))
    if backend != "tensorrt":
        candidates.append(Candidate("onnxruntime", partial(_load_int8_tower, directory, name, threads)))
    return load_first_backend(f"The detector's {name}", candidates)


def _load_tensorrt_tower(library: TensorRt, directory: Path, name: str, side_px: int) -> Backend:
    gradient = np.broadcast_to(np.linspace((0, 60, 255), (255, 160, 0), side_px), (side_px, side_px, 3))
    graph = Graph((directory / f"{name}.onnx").read_bytes())
    parity_cases = Trials.answered_by(OnnxRuntime(graph), [{"image": gradient.astype(np.uint8)}])
    return parity_cases.passed_by(TensorRtBackend(library, graph))


class SiglipTextEncoder:
    def __init__(self, directory: Path, threads: int = 1) -> None:
        self._tokenizer = SubwordTokenizer((directory / "siglip_tokenizer.json").read_bytes())
        self._tower = _load_int8_tower(directory, "siglip_text", threads)
        self._embeddings: dict[str, Array] = {}

    def embed_text(self, text: str) -> Array:
        """Results are cached."""
        if text not in self._embeddings:
            ids = self._tokenizer.encode(text)[: SIGLIP_TOKEN_COUNT - 1]
            outputs = self._tower.run({"ids": np.array(ids + [_SIGLIP_END_ID] * (SIGLIP_TOKEN_COUNT - len(ids)))})
            self._embeddings[text] = np.append(outputs["embedding"], outputs["offset"])
        return self._embeddings[text]


class SiglipEncoder(SiglipTextEncoder):
    def __init__(self, directory: Path, backend: BackendChoice = "auto", threads: int = 1) -> None:
        super().__init__(directory, threads)
        self.backend = _load_image_tower(directory, "siglip_image", SIGLIP_PX, backend, threads)

    def embed_image(self, rgb: Array) -> Array:
        """`rgb` is `SIGLIP_PX` square."""
        return np.append(self.backend.run({"image": rgb})["embedding"], np.float32(1))

    def embed_phrase(self, phrase: str) -> Array:
        """Embeds a noun phrase, which has no article, in the default prompt."""
        return self.embed_text(f"a photo of a {phrase}")


class OwlTextEncoder:
    def __init__(self, directory: Path, threads: int = 1) -> None:
        files = ((directory / name).read_text("utf-8") for name in ("owl_vocabulary.json", "owl_merges.txt"))
        self._tokenizer = SubwordTokenizer.from_bpe(*files)
        self._tower = _load_int8_tower(directory, "owl_text", threads)
        self._embeddings: dict[str, Array] = {}

    def embed_text(self, text: str) -> Array:
        """Results are cached."""
        if text not in self._embeddings:
            ids = [_OWL_START_ID, *self._tokenizer.encode(text)[: OWL_TOKEN_COUNT - 2], _OWL_END_ID]
            outputs = self._tower.run({"ids": np.array(ids + [0] * (OWL_TOKEN_COUNT - len(ids)))})
            self._embeddings[text] = np.append(outputs["embedding"], np.float32(1))
        return self._embeddings[text]


class OwlEncoder(OwlTextEncoder):
    def __init__(self, directory: Path, backend: BackendChoice = "auto", threads: int = 1) -> None:
        super().__init__(directory, threads)
        self.backend = _load_image_tower(directory, "owl_image", OWL_PX, backend, threads)

    def embed_boxes(self, rgb: Array) -> tuple[Array, Array]:
        """Returns one box per patch of an `OWL_PX` square image, as center and size in pixels, and its embedding."""
        outputs = self.backend.run({"image": rgb})
        return OWL_PX * outputs["boxes"], np.hstack([outputs["embeddings"], outputs["offsets"]])

    def score_boxes(self, rgb: Array, phrases: list[str]) -> tuple[Array, Array]:
        """Returns the boxes of `embed_boxes`, and each one's raw logit for each phrase."""
        boxes, embeddings = self.embed_boxes(rgb)
        return boxes, embeddings @ np.array([self.embed_text(f"a {phrase}") for phrase in phrases]).T


class SentenceEncoder:
    """Runs MiniLM. Phrases that co-occur in text have similar embeddings."""

    def __init__(self, directory: Path) -> None:
        self._tokenizer = SubwordTokenizer((directory / "minilm_tokenizer.json").read_bytes())
        self._network = _load_int8_tower(directory, "minilm", threads=1)
        self._embeddings: dict[str, Array] = {}

    def embed_phrase(self, phrase: str) -> Array:
        """Returns a unit vector for a noun phrase, which has no article. Results are cached."""
        if phrase not in self._embeddings:
            ids = np.array([self._tokenizer.encode(f"a {phrase}")[:_MINILM_MAX_TOKEN_COUNT]])
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            mean = self._network.run(inputs)["last_hidden_state"][0].mean(axis=0)
            self._embeddings[phrase] = mean / np.linalg.norm(mean)
        return self._embeddings[phrase]
