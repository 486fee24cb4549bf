"""A model folder: its `model.json`, and the files that it vouches for."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from airforesight.engine.design import Design
from airforesight.engine.precision import Graph
from airforesight.errors import InputError, check_format
from airforesight.files import read_text, typed_path
from airforesight.installation import share_directory
from airforesight.settings import Settings

FORMAT_VERSION = 1
_MAX_MANIFEST_BYTES = 10**7
MANIFEST, WEIGHTS = "model.json", "weights.safetensors"
TRIALS, INT8_POLICY, EXTERNAL = "trials.npz", "policy.int8.onnx", ".data"
_MAX_FILE_BYTES, _MAX_WEIGHTS_BYTES = 2**31, 2**34
"""The first is protobuf's limit. A larger graph has its weights in a `.data` file, which only the backend reads."""


class Manifest(Settings):
    format_version: Literal[1] = 1
    design: Design
    domain: str = Field(description="What the model has seen, such as `simulation`.")
    provenance: dict[str, Any]
    sha256: dict[str, str] = Field(description="Of each other file in the folder.")

    @property
    def fingerprint(self) -> str:
        """Names the weights in a report."""
        return self.sha256.get(WEIGHTS, "")[:16]


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    manifest: Manifest

    @classmethod
    def open(cls, name: str) -> "ModelFolder":
        """`name` is that of a shipped model, or else a folder."""
        shipped = {path.parent.name: path.parent for path in (share_directory() / "models").glob(f"*/{MANIFEST}")}
        path = shipped.get(name, typed_path(name)).resolve()
        if not (path / MANIFEST).is_file():
            raise InputError(
                f"there is no model at {name!r}: give a folder that holds {MANIFEST}, or one of: {', '.join(shipped)}."
            )
        try:
            fields = json.loads(read_text(path / MANIFEST, _MAX_MANIFEST_BYTES))
            check_format(path, "model", fields["format_version"], FORMAT_VERSION)
            return cls(path, Manifest.model_validate(fields))
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{path / MANIFEST} is damaged: restore it from a copy, or train the model again."
            ) from None

    @property
    def design(self) -> Design:
        return self.manifest.design

    def read(self, name: str) -> bytes:
        """A file's content, if it is what was written."""
        return self._find_verified(name).read_bytes()

    def _find_verified(self, name: str) -> Path:
        """Returns the path that holds `name`. It is hashed in blocks, so a wrong file is never loaded whole."""
        path = self.path / name
        remedy = "restore it from a copy"
        if name.endswith((".onnx", TRIALS)):
            remedy += f", or run `airforesight export {self.path}`"
        if name in self.manifest.sha256 and staged(path, self.manifest.sha256[name]).exists():
            path = staged(path, self.manifest.sha256[name])
        if name not in self.manifest.sha256 or not path.is_file():
            raise InputError(f"{path} is missing: {remedy}.")
        if path.stat().st_size > (max_bytes := _MAX_WEIGHTS_BYTES if name == WEIGHTS else _MAX_FILE_BYTES):
            raise InputError(f"{path} is over the limit of {max_bytes >> 30} GiB: {remedy}.")
        if sha256_of_file(path) != self.manifest.sha256[name]:
            raise InputError(f"{path} is damaged, as its checksum is not the one in {MANIFEST}: {remedy}.")
        return path

    def holds(self, name: str) -> bool:
        return name in self.manifest.sha256

    def graph(self, name: str) -> Graph:
        return Graph(self.read(f"{name}.onnx"), self.path)

    def verify(self) -> None:
        """Checks all that a flight reads."""
        for name in (*self.design.tokenizers, *(f"{graph}.onnx" for graph in self.design.graphs)):
            self._find_verified(name)
        for name, checksum in self.manifest.sha256.items():
            if name in (TRIALS, INT8_POLICY):
                self._find_verified(name)
            elif name.endswith(EXTERNAL) and sha256_of_file(self.path / name) != checksum:
                raise InputError(f"{self.path / name} is damaged: run `airforesight export {self.path}`.")


def staged(path: Path, checksum: str) -> Path:
    """Where a file's new content waits until the manifest names it."""
    return path.with_name(f".{path.name}.{checksum[:16]}")


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def sha256_of_file(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()
