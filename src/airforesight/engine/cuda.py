"""The few CUDA driver calls that running a plan takes."""

import importlib
from collections.abc import Callable
from functools import cache
from typing import Any

from airforesight.errors import InputError


class CudaError(InputError):
    """A CUDA driver call or a TensorRT launch failed."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}: check the driver and the GPU's free memory, or set `backend` to onnxruntime.")


def call(function: str, *arguments: object) -> Any:
    """Calls the driver, raises if it fails, and returns its one result, if it has one."""
    status, *results = getattr(importlib.import_module("cuda.bindings.driver"), function)(*arguments)
    if status != 0:
        raise CudaError(f"{function} failed with {status.name}")
    return results[0] if results else None


@cache
def gpu_name() -> str | None:
    """Of the first GPU. None without one, or without the driver or its Python bindings."""
    try:
        call("cuInit", 0)
        name: bytes = call("cuDeviceGetName", 128, call("cuDeviceGet", 0))
    except (ImportError, RuntimeError, CudaError):
        return None
    return name.split(b"\0")[0].decode()


def captured(enqueue: Callable[[], None], stream: object) -> Any:
    """A graph that does in one launch all that `enqueue` puts on the stream."""
    # The first run allocates and compiles, which a capture forbids.
    enqueue()
    call("cuStreamSynchronize", stream)
    modes = importlib.import_module("cuda.bindings.driver").CUstreamCaptureMode
    call("cuStreamBeginCapture", stream, modes.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)
    try:
        enqueue()
    finally:
        # An open capture would make the fallback backend's allocations on this thread fail.
        graph = call("cuStreamEndCapture", stream)
    return call("cuGraphInstantiate", graph, 0)


def use_first_gpu() -> None:
    """Makes the primary context current. It is the one that TensorRT uses."""
    call("cuCtxSetCurrent", call("cuDevicePrimaryCtxRetain", call("cuDeviceGet", 0)))
