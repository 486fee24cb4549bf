"""Runs a TensorRT plan as one CUDA graph. Its pinned buffers last as long as the process."""

import ctypes
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from airforesight.engine import cuda
from airforesight.engine.plans import TensorRt
from airforesight.engine.precision import Graph, Inputs, Precision
from airforesight.errors import InputError
from airforesight.geometry.frames import Array


class TensorRtBackend:
    def __init__(
        self, library: TensorRt, graph: Graph, precision: Precision = "fp32", samples: Sequence[Inputs] = ()
    ) -> None:
        self.name, self.precision, api = library.name, precision, library.api
        cuda.use_first_gpu()
        path, _ = library.cached_plan(graph, precision, samples)
        self._runtime = api.Runtime(library.logger)
        self._engine = self._runtime.deserialize_cuda_engine(path.read_bytes())
        self._context: Any = self._engine.create_execution_context() if self._engine is not None else None
        if self._context is None:
            raise InputError(f"{self.name} cannot run {path} on {cuda.gpu_name()}: set `backend` to onnxruntime.")
        self._stream = cuda.call("cuStreamCreate", 0)
        self._inputs: dict[str, tuple[Array, object]] = {}
        self._outputs: dict[str, tuple[Array, object]] = {}
        for index in range(self._engine.num_io_tensors):
            name = self._engine.get_tensor_name(index)
            host = _pinned(tuple(self._engine.get_tensor_shape(name)), api.nptype(self._engine.get_tensor_dtype(name)))
            device = cuda.call("cuMemAlloc", host.nbytes)
            cuda.call("cuMemsetD8", device, 0, host.nbytes)
            self._context.set_tensor_address(name, int(device))
            is_input = self._engine.get_tensor_mode(name) == api.TensorIOMode.INPUT
            (self._inputs if is_input else self._outputs)[name] = host, device
        self._sent: Inputs = {}
        self._launch = cuda.captured(self._enqueue, self._stream)

    def run(self, inputs: Inputs) -> dict[str, Array]:
        for name, (host, device) in self._inputs.items():
            # The instruction's keys and values are large, and the same arrays for a whole goal.
            if inputs[name] is not self._sent.get(name):
                np.copyto(host, inputs[name], casting="no")
                cuda.call("cuMemcpyHtoDAsync", device, host.ctypes.data, host.nbytes, self._stream)
        self._sent = inputs
        cuda.call("cuGraphLaunch", self._launch, self._stream)
        cuda.call("cuStreamSynchronize", self._stream)
        return {name: host.copy() for name, (host, _) in self._outputs.items()}

    def _enqueue(self) -> None:
        if not self._context.execute_async_v3(int(self._stream)):
            raise cuda.CudaError(f"{self.name} failed to run the plan")
        for host, device in self._outputs.values():
            cuda.call("cuMemcpyDtoHAsync", host.ctypes.data, device, host.nbytes, self._stream)


def _pinned(shape: tuple[int, ...], dtype: Any) -> Array:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = (ctypes.c_char * size).from_address(int(cuda.call("cuMemAllocHost", size)))
    return np.frombuffer(memory, dtype).reshape(shape)
