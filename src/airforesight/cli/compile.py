"""`airforesight compile`."""

from argparse import Namespace
from functools import partial
from pathlib import Path

from airforesight.cli.answer import Answer
from airforesight.common.outputs import check_replaceable
from airforesight.engine import cuda
from airforesight.engine.choice import check_precision
from airforesight.engine.manifest import ModelFolder, sha256_of_file
from airforesight.engine.plans import TensorRt
from airforesight.engine.policy import Reader, trials_of
from airforesight.engine.tensorrt_backend import TensorRtBackend
from airforesight.errors import InputError
from airforesight.files import write_atomically
from airforesight.perception import model_store
from airforesight.perception.detector import Detector


def run(arguments: Namespace) -> Answer:
    if not arguments.search:
        return _policy(arguments)
    if arguments.out:
        raise InputError(
            "the detector's models stay in Hugging Face's cache: leave --out away, and set HF_HOME to move it."
        )
    backend, folder = Detector("auto").backend_name, model_store.get_model_directory()
    return Answer(
        {"folder": str(folder), "backend": backend}, f"The detector runs on {backend}, offline, from {folder}"
    )


def _is_copy_of_cached_plan(cache_directory: Path, path: Path) -> bool:
    """A plan has no field for a marker, so `compile` recognizes its output by the cached original."""
    size_bytes = path.stat().st_size
    return any(
        plan.stat().st_size == size_bytes and sha256_of_file(plan) == sha256_of_file(path)
        for plan in cache_directory.glob("*.plan")
    )


def _policy(arguments: Namespace) -> Answer:
    model, library, precision = ModelFolder.open(arguments.model), TensorRt.find(), arguments.precision
    check_precision(model, precision)
    if arguments.out:
        cache_directory = library.plan_path(model.graph("policy"), cuda.gpu_name(), precision).parent
        check_replaceable(arguments.out, partial(_is_copy_of_cached_plan, cache_directory))
    trials = trials_of(model, Reader.from_model(model))
    path, built = library.cached_plan(model.graph("policy"), precision, trials.inputs)
    if cuda.gpu_name():
        trials.passed_by(TensorRtBackend(library, model.graph("policy"), precision))
    if arguments.out:
        write_atomically(arguments.out, path.read_bytes())
        path = arguments.out
    fields = {
        "plan": str(path),
        "bytes": path.stat().st_size,
        "built": built,
        "backend": library.name,
        "version": library.api.__version__,
        "gpu": cuda.gpu_name(),
        "precision": precision,
    }
    text = "{} a {precision} plan for {backend} {version}: {plan}".format("Built" if built else "Found", **fields)
    return Answer(fields, text if fields["gpu"] else f"{text}\nThere is no GPU here, so flights will use ONNX Runtime.")
