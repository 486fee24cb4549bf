"""Builds TensorRT plans on the machine that will run them, and caches them."""

import importlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from platformdirs import user_cache_path

from airforesight.engine import cuda
from airforesight.engine.manifest import sha256
from airforesight.engine.precision import Graph, Inputs, Precision, in_half, in_int8
from airforesight.errors import InputError
from airforesight.files import write_atomically

_OLDEST_TENSORRT = 10
_MODULES = {"tensorrt": "tensorrt", "tensorrt_rtx": "tensorrt-rtx", "tensorrt_rtx_bindings": "tensorrt-rtx"}


class NotInstalledError(InputError):
    """Neither TensorRT nor TensorRT-RTX is installed, as opposed to an installation that fails."""


@dataclass(frozen=True)
class TensorRt:
    """An installed TensorRT or TensorRT-RTX. They share one API."""

    name: str
    api: Any

    @classmethod
    def find(cls) -> "TensorRt":
        failure = ""
        for module, name in _MODULES.items():
            try:
                api = importlib.import_module(module)
            except ImportError as error:
                if not (isinstance(error, ModuleNotFoundError) and error.name == module):
                    failure = f"{name} cannot be imported ({error}): reinstall it, or set `backend` to onnxruntime."
                continue
            if name == "tensorrt" and int(api.__version__.split(".")[0]) < _OLDEST_TENSORRT:
                raise InputError(f"TensorRT {api.__version__} is too old: install 10 or later (JetPack 6.1 has it).")
            return cls(name, api)
        if failure:
            raise InputError(failure)
        raise NotInstalledError(
            "TensorRT is not installed: install it, or install airforesight with the extra `tensorrt-rtx`."
        )

    @cached_property
    def logger(self) -> Any:
        return self.api.Logger(self.api.Logger.ERROR)

    def plan_path(self, graph: Graph, gpu: str | None, precision: Precision) -> Path:
        """A plan fits only one graph, TensorRT version, GPU and precision, so its name has all four."""
        name = "_".join([sha256(graph.content)[:16], self.name, self.api.__version__, gpu or "portable", precision])
        return user_cache_path("airforesight") / "engines" / (re.sub(r"[^\w.]+", "-", name) + ".plan")

    def cached_plan(
        self, graph: Graph, precision: Precision = "fp32", samples: Sequence[Inputs] = ()
    ) -> tuple[Path, bool]:
        """The plan for this machine, and whether it had to be built. int8 takes its ranges from the samples."""
        path = self.plan_path(graph, cuda.gpu_name(), precision)
        checksum = path.with_suffix(".sha256")
        if path.is_file() and checksum.is_file() and checksum.read_bytes() == sha256(path.read_bytes()).encode():
            return path, False
        with TemporaryDirectory() as scratch:
            if precision == "fp16":
                graph = in_half(graph, Path(scratch))
            elif precision == "int8":
                graph = in_int8(graph, samples, Path(scratch), symmetric=True)
            plan = self._build(graph)
        write_atomically(path, plan)
        write_atomically(checksum, sha256(plan).encode())
        return path, True

    def _build(self, graph: Graph) -> bytes:
        if self.name == "tensorrt" and not cuda.gpu_name():
            raise InputError(
                "TensorRT builds only on the GPU that will run the plan, and none answers: check the driver."
            )
        builder = self.api.Builder(self.logger)
        network = builder.create_network(1 << int(self.api.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
        parser = self.api.OnnxParser(network, self.logger)
        if not parser.parse(graph.content, str(graph.folder / "graph.onnx")):
            raise InputError(f"{self.name} cannot read the model ({parser.get_error(0).desc()}): export it again.")
        plan = builder.build_serialized_network(network, builder.create_builder_config())
        if plan is None:
            raise InputError(
                f"{self.name} failed to build the model: see its log above, or set `backend` to onnxruntime."
            )
        return bytes(plan)
