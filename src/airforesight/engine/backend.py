"""The interface to an inference engine, and its ONNX Runtime form for the CPU."""

from pathlib import Path
from typing import Protocol

from airforesight.engine.onnxruntime_check import require_onnxruntime
from airforesight.engine.precision import Graph, Inputs, Precision
from airforesight.geometry.frames import Array


class Backend(Protocol):
    name: str
    precision: Precision

    def run(self, inputs: Inputs) -> dict[str, Array]:
        """Shapes and types are the graph's, and are fixed. An array that has changed must be a new one."""


class OnnxRuntime:
    name = "onnxruntime"

    def __init__(self, graph: Graph, threads: int = 1, precision: Precision = "fp32") -> None:
        require_onnxruntime()
        import onnxruntime

        self.precision, options = precision, onnxruntime.SessionOptions()
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(graph.folder))
        options.intra_op_num_threads = threads
        # Idle threads that spin would take the CPU from the setpoint loop.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        if "vnni" not in Path("/proc/cpuinfo").read_text():
            # An x86 without it saturates in 8-bit products. The cure halves the speed.
            options.add_session_config_entry("session.x64quantprecision", "1")
        self._session = onnxruntime.InferenceSession(graph.content, options, providers=["CPUExecutionProvider"])
        self._outputs = [output.name for output in self._session.get_outputs()]

    def run(self, inputs: Inputs) -> dict[str, Array]:
        return dict(zip(self._outputs, self._session.run(None, dict(inputs)), strict=True))
