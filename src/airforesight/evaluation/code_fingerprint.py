"""Hashes the code, the libraries and the model files that determine an episode's score."""

import hashlib
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from airforesight.engine.manifest import Manifest

_PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]
_SOURCE_SUFFIXES = (".py", ".npz", ".onnx")
_NUMERIC_LIBRARIES = ("numba", "numpy", "onnxruntime", "opencv-python-headless", "scipy")


def compute_code_fingerprint(manifest: Manifest) -> str:
    """Returns 16 hexadecimal digits, which do not depend on where or when the package was installed."""
    digest = hashlib.sha256(manifest.model_dump_json(include={"design", "sha256"}).encode())
    digest.update(_hash_sources(_PACKAGE_DIRECTORY))
    for library in _NUMERIC_LIBRARIES:
        digest.update(f"{library}=={_get_version(library)}".encode())
    return digest.hexdigest()[:16]


@cache
def _hash_sources(directory: Path) -> bytes:
    """Cached, because a process keeps running the code that it imported, whatever is edited afterwards."""
    digest = hashlib.sha256()
    for path in sorted(directory.rglob("*")):
        if path.suffix in _SOURCE_SUFFIXES and path.is_file():
            digest.update(bytes(path.relative_to(directory)) + hashlib.sha256(path.read_bytes()).digest())
    return digest.digest()


def _get_version(library: str) -> str:
    """A system package, such as JetPack's OpenCV, has no distribution metadata under this name."""
    try:
        return version(library)
    except PackageNotFoundError:
        return "unknown"
