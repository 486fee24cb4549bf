"""Caches an image tower's outputs on disk, so that a repeated fit or benchmark skips the forward passes."""

import hashlib
from pathlib import Path

import numpy as np

from airforesight.engine.backend import Backend
from airforesight.engine.precision import Inputs
from airforesight.files import replacing
from airforesight.geometry.frames import Array
from airforesight.perception.encoders import OwlEncoder, SiglipEncoder


class CachedBackend:
    """The key is the input image alone: empty `directory` after the tower changes."""

    def __init__(self, backend: Backend, directory: Path) -> None:
        self._backend, self._directory = backend, directory
        self.name, self.precision = backend.name, backend.precision

    def run(self, inputs: Inputs) -> dict[str, Array]:
        path = self._directory / f"{hashlib.sha256(inputs['image'].tobytes()).hexdigest()[:32]}.npz"
        if path.exists():
            with np.load(path) as arrays:
                return dict(arrays)
        outputs = self._backend.run(inputs)
        with replacing(path) as temporary_path, temporary_path.open("wb") as file:
            np.savez(file, **outputs)  # type: ignore[arg-type]
        return outputs


def enable_cache(*encoders: OwlEncoder | SiglipEncoder, directory: Path) -> None:
    for encoder in encoders:
        encoder.backend = CachedBackend(encoder.backend, directory)
