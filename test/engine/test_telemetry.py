import os
import subprocess
import sys


def test_onnxruntime_creates_no_telemetry_identifier(tmp_path):
    environment = {name: value for name, value in os.environ.items() if name not in ("ORT_DISABLE_TELEMETRY", "CI")}
    environment |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    code = "from airforesight.engine.agent import Agent; Agent(backend='onnxruntime')"
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
    assert list(tmp_path.rglob(".onnxruntime")) == []
