"""Reduced precision, and the trials that guard it. No GPU runs here: a stand-in gives the errors that one might."""

from types import SimpleNamespace

import numpy as np
import onnx
import pytest

from airforesight.engine import choice, cuda
from airforesight.engine.backend import OnnxRuntime
from airforesight.engine.manifest import INT8_POLICY, TRIALS, ModelFolder
from airforesight.engine.plans import TensorRt
from airforesight.engine.policy import Policy, Reader, trials_of
from airforesight.engine.precision import in_half, in_int8
from airforesight.engine.trials import MismatchError
from airforesight.errors import InputError


@pytest.fixture(scope="module")
def trials(nano):
    return trials_of(nano, Reader.from_model(nano))


def test_the_stored_trials_hold_stops_and_cruises_and_are_the_float32_graphs_answers(nano, trials):
    assert (trials.expected["stop_probability"].max() > 0.9, trials.expected["stop_probability"].min() < 0.1) == (1, 1)
    trials.passed_by(OnnxRuntime(nano.graph("policy")))


@pytest.mark.parametrize(("backend", "precision"), [("onnxruntime", "int8"), ("pytorch", "fp32")])
def test_each_back_end_on_a_cpu_passes_in_its_fastest_precision(nano, backend, precision):
    engine = Policy(nano, backend).backend
    assert (engine.name, engine.precision) == (backend, precision)


@pytest.mark.parametrize(("precision", "kind"), [("fp16", onnx.TensorProto.FLOAT16), ("int8", onnx.TensorProto.INT8)])
def test_the_graphs_for_tensorrt_are_typed_agree_on_a_cpu_and_build(nano, trials, tmp_path, precision, kind):
    graph = nano.graph("policy")
    made = in_half(graph, tmp_path) if precision == "fp16" else in_int8(graph, trials.inputs, tmp_path, symmetric=True)
    assert kind in {each.data_type for each in onnx.load_from_string(made.content).graph.initializer}
    trials.passed_by(OnnxRuntime(made, precision=precision))
    assert TensorRt.find().cached_plan(graph, precision, trials.inputs)[0].name.endswith(f"{precision}.plan")


@pytest.fixture
def gpu(monkeypatch):
    """Set what is added to each precision's outputs."""

    def backend(_library, graph, precision, _samples):
        cpu = OnnxRuntime(graph)
        return SimpleNamespace(
            name="gpu",
            precision=precision,
            run=lambda inputs: {key: each + errors.get(precision, 0) for key, each in cpu.run(inputs).items()},
        )

    errors = {}
    monkeypatch.setattr(cuda, "gpu_name", lambda: "a GPU")
    monkeypatch.setattr(choice, "TensorRtBackend", backend)
    monkeypatch.setattr(choice, "_has_pytorch_on_a_gpu", lambda: False)
    return errors


@pytest.mark.parametrize("error", [0.3, np.nan, np.inf])
def test_an_engine_that_disagrees_never_flies(nano, gpu, error):
    assert Policy(nano).backend.precision == "fp16"
    gpu["fp16"] = error
    assert Policy(nano).backend.precision == "fp32"
    with pytest.raises(MismatchError, match=r"gpu in fp16 .* set `precision` to fp32"):
        Policy(nano, precision="fp16")
    gpu["fp32"] = error
    with pytest.raises(MismatchError, match="set `backend` to onnxruntime"):
        Policy(nano, "tensorrt")
    assert Policy(nano).backend.name == "onnxruntime"


def test_a_model_that_was_exported_without_trials_still_flies_and_is_still_checked(nano, gpu):
    sums = {name: each for name, each in nano.manifest.sha256.items() if name not in (TRIALS, INT8_POLICY)}
    old = ModelFolder(nano.path, nano.manifest.model_copy(update={"sha256": sums}))
    assert Policy(old, "onnxruntime").backend.precision == "fp32"
    with pytest.raises(InputError, match="no int8 graph"):
        Policy(old, "onnxruntime", precision="int8")
    gpu["fp16"] = np.nan
    assert Policy(old).backend.precision == "fp32"
