"""Trains the person and car classifier: `python -m airforesight.training.classifier_training --help`."""

import argparse
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

import numpy as np
import onnx
import safetensors.torch
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor
from torch.nn import functional

from airforesight.common.entry_point import run_main
from airforesight.common.outputs import check_replaceable, match_header
from airforesight.common.yolo import read_yolo_split
from airforesight.files import write_atomically
from airforesight.learning.devices import has_bfloat16
from airforesight.learning.graphs import export_to_onnx
from airforesight.learning.loop import Losses, Run, Stage
from airforesight.model.crop_classifier import CropClassifierNetwork
from airforesight.perception.crop_classifier import CLASSIFIED_NOUNS, CROP_PX, GRAPH_NAME, ROTATION_COUNT
from airforesight.perception.model_store import PretrainedModel, download_file
from airforesight.training.classifier_samples import (
    Sample,
    augment_sample,
    extract_photo_samples,
    extract_simulator_samples,
)

_BASE_MODEL = PretrainedModel("timm/resnet18.a1_in1k", "main", {})
_LEARNING_RATE = 1.5e-3
# Samples in a batch. People are the harder class.
_POSITIVE_COUNTS, _CLUTTER_COUNTS = {"person": 16, "car": 6}, {"person": 8, "car": 4}
_HARD_CLUTTER_COUNT, _SIMULATED_COUNT = 24, 6
_SCREENED_COUNTS, _HARD_LOGIT, _MAX_HARD_COUNT = {"person": 48, "car": 24}, -2.5, 6000
_SCREENING_PERIOD = 2


class BatchSampler:
    """Screens fresh clutter with the network as it trains, and keeps what fools it for later batches."""

    def __init__(
        self, network: CropClassifierNetwork, samples_by_noun: dict[str, list[Sample]], simulated: Sequence[Sample]
    ) -> None:
        self._network, self._simulated = network, simulated
        self._positives = {
            noun: [item for item in items if item.is_positive] for noun, items in samples_by_noun.items()
        }
        self._clutter = {
            noun: [item for item in items if not item.is_positive] for noun, items in samples_by_noun.items()
        }
        self._hard_clutter: list[Sample] = []

    def generate_batches(self, first_step: int) -> Iterator[tuple[Tensor, Tensor]]:
        rng = np.random.default_rng(first_step)
        for batch_index in count():
            if batch_index % _SCREENING_PERIOD == 0:
                screened = self._draw_by_noun(self._clutter, _SCREENED_COUNTS, rng)
                self._keep_hard_clutter(screened, rng)
            samples = self._draw_by_noun(self._positives, _POSITIVE_COUNTS, rng)
            samples += self._draw_by_noun(self._clutter, _CLUTTER_COUNTS, rng)
            samples += _draw(self._hard_clutter or screened, _HARD_CLUTTER_COUNT, rng)
            yield self._collate(samples + _draw(self._simulated, _SIMULATED_COUNT, rng), rng)

    def _keep_hard_clutter(self, samples: Sequence[Sample], rng: np.random.Generator) -> None:
        crops, labels = self._collate(samples, rng)
        device = self._network.mean.device
        with torch.no_grad(), torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16()):
            logits = self._network.eval()(crops.to(device)).cpu()
        self._network.train()
        is_hard = ((logits > _HARD_LOGIT) & (labels == 0)).any(dim=1).tolist()
        self._hard_clutter += [sample for sample, is_kept in zip(samples, is_hard, strict=True) if is_kept]
        del self._hard_clutter[:-_MAX_HARD_COUNT]

    def _collate(self, samples: Sequence[Sample], rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        others = _draw(self._clutter["person"], len(samples), rng)
        crops = np.stack([augment_sample(sample, other, rng) for sample, other in zip(samples, others, strict=True)])
        return torch.from_numpy(crops), torch.tensor([sample.labels for sample in samples])

    @staticmethod
    def _draw_by_noun(pools: dict[str, list[Sample]], counts: dict[str, int], rng: np.random.Generator) -> list[Sample]:
        return [sample for noun in counts for sample in _draw(pools[noun], counts[noun], rng)]


def _draw(samples: Sequence[Sample], sample_count: int, rng: np.random.Generator) -> list[Sample]:
    return [samples[index] for index in rng.integers(len(samples), size=sample_count).tolist()]


def load_pretrained_network() -> CropClassifierNetwork:
    network = CropClassifierNetwork(len(CLASSIFIED_NOUNS))
    weights = safetensors.torch.load_file(download_file(_BASE_MODEL, "model.safetensors"))
    network.load_state_dict({name: weights.get(name, value) for name, value in network.state_dict().items()})
    return network.to(memory_format=torch.channels_last)


def train_network(network: CropClassifierNetwork, sampler: BatchSampler, step_count: int, run: Run) -> None:
    def compute_losses(batch: tuple[Tensor, Tensor]) -> Losses:
        crops, labels = batch
        errors = functional.binary_cross_entropy_with_logits(network(crops), labels.nan_to_num(), reduction="none")
        return {"total": errors[labels.isfinite()].mean()}

    run.optimise(Stage("classifier", network, sampler.generate_batches, compute_losses, step_count, _LEARNING_RATE))


def export_graph(network: CropClassifierNetwork) -> bytes:
    """The weights are stored in float16, and cast to float32 when the graph is loaded."""
    example = {"crops": torch.zeros(ROTATION_COUNT, CROP_PX, CROP_PX, 3, dtype=torch.uint8)}
    model = onnx.load_from_string(export_to_onnx(network.cpu(), example, ["logits"]))
    for initializer in model.graph.initializer:
        if initializer.data_type == TensorProto.FLOAT and len(initializer.dims) == 4:
            name = initializer.name
            initializer.CopyFrom(
                numpy_helper.from_array(numpy_helper.to_array(initializer).astype("f2"), f"{name}.half")
            )
            model.graph.node.insert(0, helper.make_node("Cast", [initializer.name], [name], to=TensorProto.FLOAT))
    return bytes(model.SerializeToString())


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the person and car classifier. Run it again to resume.")
    parser.add_argument("--people", type=Path, required=True, help="a YOLO split of people, such as SARD's train")
    parser.add_argument("--cars", type=Path, required=True, help="a YOLO split of cars")
    parser.add_argument("--out", type=Path, required=True, help=f"the directory for checkpoints and {GRAPH_NAME}")
    parser.add_argument("--steps", type=int, default=1200)
    parser.add_argument("--towns", type=int, default=16, help="simulated towns, from seed 0")
    arguments = parser.parse_args()
    check_replaceable(arguments.out / GRAPH_NAME, match_header(".weight.half"))
    torch.manual_seed(0)
    samples_by_noun = {
        noun: list(extract_photo_samples(read_yolo_split(directory).images, noun))
        for noun, directory in (("person", arguments.people), ("car", arguments.cars))
    }
    network = load_pretrained_network()
    sampler = BatchSampler(network, samples_by_noun, list(extract_simulator_samples(arguments.towns)))
    train_network(network, sampler, arguments.steps, Run(arguments.out, seed=0, workers=0))
    write_atomically(arguments.out / GRAPH_NAME, export_graph(network))


if __name__ == "__main__":
    run_main(main)
