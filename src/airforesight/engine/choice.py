"""Chooses where a policy runs, and in what precision: the fastest engine that repeats the model's trials."""

import importlib.util
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

from airforesight.engine import cuda
from airforesight.engine.backend import Backend, OnnxRuntime
from airforesight.engine.fallback import Candidate, load_first_backend, log_fallback
from airforesight.engine.manifest import INT8_POLICY, ModelFolder
from airforesight.engine.plans import NotInstalledError, TensorRt
from airforesight.engine.precision import Graph, Precision
from airforesight.engine.tensorrt_backend import TensorRtBackend
from airforesight.engine.trials import Trials
from airforesight.errors import InputError

BackendChoice = Literal["auto", "tensorrt", "onnxruntime"]
PolicyBackendChoice = Literal["auto", "tensorrt", "pytorch", "onnxruntime"]
PrecisionChoice = Literal["auto", "fp32", "fp16", "int8"]
_Loader = Callable[[Precision], Backend]
_FP32: Precision = "fp32"


def choose_tensorrt(choice: PolicyBackendChoice) -> TensorRt | None:
    """With `auto`, returns None if there is no GPU, or no TensorRT that can be imported."""
    if choice not in ("auto", "tensorrt"):
        return None
    if not cuda.gpu_name():
        if choice == "auto":
            return None
        raise InputError(
            "TensorRT has no GPU to run on: check the driver and `cuda-bindings`, or set `backend` to auto."
        )
    try:
        return TensorRt.find()
    except Exception as error:  # A broken installation raises OSError or RuntimeError from its import.
        if choice == "tensorrt":
            raise
        if not isinstance(error, NotInstalledError):
            log_fallback("Inference", "tensorrt", "the next backend", error)
        return None


def open_engine(
    model: ModelFolder,
    choice: PolicyBackendChoice,
    precision: PrecisionChoice,
    threads: int,
    trials: Callable[[], Trials],
) -> Backend:
    """Falls back across whichever of `choice` and `precision` is `auto`. An explicit value is never replaced."""
    check_precision(model, precision)

    def load_checked(load: _Loader, candidate_precision: Precision) -> Backend:
        engine = load(candidate_precision)
        is_the_reference = isinstance(engine, OnnxRuntime) and candidate_precision == "fp32"
        return engine if is_the_reference else trials().passed_by(engine)

    candidates = (
        Candidate(f"{name} in {candidate_precision}", partial(load_checked, load, candidate_precision))
        for name, load, fastest in _iterate_backends(model, choice, precision, threads, trials)
        for candidate_precision in (dict.fromkeys((fastest, _FP32)) if precision == "auto" else (precision,))
    )
    return load_first_backend("The policy", candidates)


def _iterate_backends(
    model: ModelFolder,
    choice: PolicyBackendChoice,
    precision: PrecisionChoice,
    threads: int,
    trials: Callable[[], Trials],
) -> Iterator[tuple[str, _Loader, Precision]]:
    """Yields each backend's name, loader and fastest precision. It is lazy because importing PyTorch takes seconds."""
    if library := choose_tensorrt(choice):
        yield library.name, partial(_on_tensorrt, library, model, trials), "fp16"
    if uses_pytorch := choice == "pytorch" or (choice == "auto" and _has_pytorch_on_a_gpu()):
        from airforesight.learning.torch_backend import TorchBackend

        yield "pytorch", partial(TorchBackend.of, model), "fp16" if cuda.gpu_name() else "fp32"
    # The CPU has no fp16, and its refusal would hide the GPU backend's error.
    if not (library or uses_pytorch) or (choice == "auto" and precision != "fp16"):
        yield "onnxruntime", partial(_on_the_cpu, model, threads), "int8" if model.holds(INT8_POLICY) else "fp32"


def check_precision(model: ModelFolder, precision: PrecisionChoice) -> None:
    if precision == "int8" and not model.holds(INT8_POLICY):
        raise InputError(f"{model.path} has no int8 graph: set `precision` to auto, or export a `nano` again.")


def _on_tensorrt(library: TensorRt, model: ModelFolder, trials: Callable[[], Trials], precision: Precision) -> Backend:
    return TensorRtBackend(library, model.graph("policy"), precision, trials().inputs)


def _on_the_cpu(model: ModelFolder, threads: int, precision: Precision) -> Backend:
    if precision == "fp16":
        raise InputError("a CPU gains nothing from fp16: set `precision` to auto.")
    graph = Graph(model.read(INT8_POLICY)) if precision == "int8" else model.graph("policy")
    return OnnxRuntime(graph, threads, precision)


def _has_pytorch_on_a_gpu() -> bool:
    if not (cuda.gpu_name() and importlib.util.find_spec("torch")):
        return False
    return bool(importlib.import_module("torch").cuda.is_available())
