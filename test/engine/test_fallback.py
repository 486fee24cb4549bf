"""`auto` survives each way in which TensorRT can fail. The TensorRT API and the CUDA driver are mocks."""

import platform
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from airforesight.engine import choice, cuda, onnxruntime_check, plans
from airforesight.engine.policy import Policy
from airforesight.errors import InputError
from airforesight.flight.perception import PerceptionNodeSettings
from airforesight.nodes import search_setup
from airforesight.perception import encoders, model_store

EXPECTED_CAUSES = {
    "parse": "cannot read the model",
    "build": "failed to build",
    "load": "cannot run",
    "launch": "failed to run the plan",
    "driver": "CUDA_ERROR_OUT_OF_MEMORY",
    "api": "STRONGLY_TYPED",
}


@pytest.fixture
def driver(monkeypatch):
    driver = MagicMock()
    for name in ("cuDeviceGet", "cuDevicePrimaryCtxRetain", "cuCtxSetCurrent", "cuStreamCreate", "cuStreamSynchronize"):
        getattr(driver, name).return_value = (0, 1)
    driver.cuStreamBeginCapture.return_value = driver.cuStreamEndCapture.return_value = (0, 1)
    monkeypatch.setitem(sys.modules, "cuda.bindings.driver", driver)
    monkeypatch.setattr(cuda, "gpu_name", lambda: "Orin")
    monkeypatch.setattr(choice, "_has_pytorch_on_a_gpu", lambda: False)
    return driver


@pytest.fixture
def install_tensorrt(driver, monkeypatch):
    def install(failing_stage):
        api = MagicMock(__version__="10.3")
        api.OnnxParser().parse.return_value = failing_stage != "parse"
        api.Builder().build_serialized_network.return_value = None if failing_stage == "build" else b"plan"
        engine = MagicMock(num_io_tensors=0)
        engine.create_execution_context().execute_async_v3.return_value = False
        api.Runtime().deserialize_cuda_engine.return_value = None if failing_stage == "load" else engine
        if failing_stage == "driver":
            driver.cuStreamCreate.return_value = (SimpleNamespace(name="CUDA_ERROR_OUT_OF_MEMORY"),)
        if failing_stage == "api":
            api.NetworkDefinitionCreationFlag = SimpleNamespace()
        monkeypatch.setitem(sys.modules, "tensorrt", api)
        monkeypatch.setattr(plans, "in_half", lambda graph, _: graph)

    return install


@pytest.mark.parametrize("stage", EXPECTED_CAUSES)
def test_policy_falls_back_to_the_cpu_and_logs_each_cause(nano, install_tensorrt, caplog, stage):
    install_tensorrt(stage)
    assert Policy(nano).backend.name == "onnxruntime"
    first, second = caplog.messages
    assert "from tensorrt in fp16 to tensorrt in fp32" in first
    assert "from tensorrt in fp32 to onnxruntime in int8" in second
    assert EXPECTED_CAUSES[stage] in second


@pytest.mark.parametrize("options", [{"backend": "tensorrt"}, {"precision": "fp16"}])
@pytest.mark.parametrize("stage", ["build", "driver"])
def test_explicit_choice_is_refused_with_a_remedy(nano, install_tensorrt, stage, options):
    install_tensorrt(stage)
    with pytest.raises(InputError, match=f"{EXPECTED_CAUSES[stage]}.*set `backend` to onnxruntime"):
        Policy(nano, **options)


def test_explicit_precision_is_kept_across_backends(nano, install_tensorrt):
    install_tensorrt("build")
    engine = Policy(nano, precision="fp32").backend
    assert (engine.name, engine.precision) == ("onnxruntime", "fp32")


def test_failed_capture_is_closed(driver):
    with pytest.raises(cuda.CudaError):
        cuda.captured(MagicMock(side_effect=[None, cuda.CudaError("launch failed")]), stream=1)
    driver.cuStreamEndCapture.assert_called_once()


@pytest.mark.parametrize(
    ("source", "expected_cause"),
    [
        ("raise ImportError('libnvinfer.so.10')", "libnvinfer"),
        ("raise OSError('libcudla.so.1')", "libcudla"),
        ("__version__ = '8.6'", "too old"),
        (None, None),
    ],
)
def test_broken_installation_is_logged_and_a_missing_one_is_not(
    driver, tmp_path, monkeypatch, caplog, source, expected_cause
):
    if source:
        (tmp_path / f"{tmp_path.name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(plans, "_MODULES", {tmp_path.name: "tensorrt"})
    assert choice.choose_tensorrt("auto") is None
    assert expected_cause in caplog.text if expected_cause else caplog.text == ""


@pytest.fixture
def model_directory(tmp_path, monkeypatch, nano):
    for name in ("owl_image.onnx", "owl_image.int8.onnx", "siglip_image.onnx"):
        (tmp_path / name).write_bytes(nano.graph("path").content)
    monkeypatch.setattr(model_store, "prepare_models", lambda _: tmp_path)
    monkeypatch.setattr(encoders, "Trials", MagicMock())
    return tmp_path


@pytest.mark.parametrize("stage", ["parse", "build", "load"])
def test_detector_falls_back_to_the_cpu(model_directory, install_tensorrt, caplog, stage):
    install_tensorrt(stage)
    assert encoders._load_image_tower(model_directory, "owl_image", 8, "auto", 1).name == "onnxruntime"
    assert EXPECTED_CAUSES[stage] in caplog.text
    with pytest.raises(InputError, match=EXPECTED_CAUSES[stage]):
        encoders._load_image_tower(model_directory, "owl_image", 8, "tensorrt", 1)


def test_perception_node_does_not_repeat_a_failed_build(model_directory, install_tensorrt, caplog):
    install_tensorrt("build")
    assert search_setup.prepare_perception(PerceptionNodeSettings()) == "onnxruntime"
    assert "failed to build" in caplog.text
    with pytest.raises(InputError, match="failed to build"):
        search_setup.prepare_perception(PerceptionNodeSettings(backend="tensorrt"))
    install_tensorrt(None)
    assert search_setup.prepare_perception(PerceptionNodeSettings()) == "auto"


@pytest.mark.parametrize(("online", "script", "is_refused"), [("0-3,8-11", "kill -ABRT $$", True), ("0-7", ":", False)])
def test_onnxruntime_that_aborts_with_offline_cores_is_refused(tmp_path, monkeypatch, online, script, is_refused):
    (tmp_path / "online").write_text(f"{online}\n")
    (tmp_path / "present").write_text("0-11\n")
    (interpreter := tmp_path / "python").write_text(f"#!/bin/sh\nulimit -c 0\n{script}\n")
    interpreter.chmod(0o755)
    monkeypatch.setattr(onnxruntime_check, "_CPU_DIRECTORY", tmp_path)
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    monkeypatch.setattr(sys, "executable", str(interpreter))
    require_uncached = onnxruntime_check.require_onnxruntime.__wrapped__
    if is_refused:
        with pytest.raises(InputError, match="cores 0-3,8-11 of 0-11"):
            require_uncached()
    else:
        assert require_uncached() is None
