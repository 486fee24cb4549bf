"""Tell a PX4 drone where to go in words."""

import os
from pkgutil import extend_path

# ONNX Runtime's official builds upload usage events unless this is set before their first import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# The generated `msg` and `action` packages live in the install prefix, even when this one is editable.
__path__ = extend_path(__path__, __name__)
