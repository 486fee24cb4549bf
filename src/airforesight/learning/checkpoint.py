"""A network's weights in a model folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch

from airforesight.common.outputs import check_replaceable
from airforesight.engine.design import Design
from airforesight.engine.manifest import MANIFEST, WEIGHTS, Manifest, ModelFolder, sha256, staged
from airforesight.errors import InputError
from airforesight.files import write_atomically
from airforesight.model.network import FUEL_WEIGHTS, AirForesight


@dataclass(frozen=True)
class _Draft(ModelFolder):
    """A model that has only its tokenizers so far, and is not on disk."""

    files: Mapping[str, bytes]

    def read(self, name: str) -> bytes:
        return self.files[name]


def begin_model(folder: Path, design: Design, parent: ModelFolder | None) -> ModelFolder:
    files = {}
    if parent:
        files = {name: parent.read(name) for name in design.tokenizers}
    elif design.base_model:
        from airforesight.model.hub import pinned, tokenizers_of  # It takes seconds to import transformers.

        design = pinned(design)
        files = tokenizers_of(design)
    return _Draft(folder, Manifest(design=design, domain="", provenance={}, sha256={}), files)


def load_network(model: ModelFolder, frozen_dtype: torch.dtype = torch.float32) -> AirForesight:
    network = AirForesight(model.design, frozen_dtype)
    adopt(network, model)
    return network.eval()


def adopt(network: AirForesight, model: ModelFolder, prefixes: tuple[str, ...] = ()) -> None:
    """Gives the network the model's weights: all of them, or those whose names start so. A fuel gate may be new."""
    weights = safetensors.torch.load(model.read(WEIGHTS))
    wanted = {name: each for name, each in network.own_weights().items() if name.startswith(prefixes or "")}
    if model.design.fuel == "off":
        wanted = {name: each for name, each in wanted.items() if not name.startswith(FUEL_WEIGHTS)}
    for name, each in wanted.items():
        if name not in weights or weights[name].shape != each.shape:
            raise InputError(f"the weights in {model.path} do not fit this design at {name}: keep that model's design.")
    network.load_state_dict({name: weights[name] for name in wanted}, strict=False)


def weights_of(network: AirForesight) -> bytes:
    return safetensors.torch.save({name: each.cpu().contiguous() for name, each in network.own_weights().items()})


def store(folder: Path, manifest: Manifest, files: Mapping[str, bytes]) -> ModelFolder:
    """Writing the manifest is the one step that commits. A kill on either side of it leaves a whole model."""
    for name in files.keys() - manifest.sha256.keys():
        check_replaceable(folder / name)
    sums = {name: sha256(content) for name, content in files.items()}
    for name, content in files.items():
        write_atomically(staged(folder / name, sums[name]), content)
    manifest = manifest.model_copy(update={"sha256": manifest.sha256 | sums})
    write_atomically(folder / MANIFEST, (manifest.model_dump_json(indent=2) + "\n").encode())
    for name, checksum in manifest.sha256.items():
        if staged(folder / name, checksum).exists():
            staged(folder / name, checksum).replace(folder / name)
    return ModelFolder(folder, manifest)
