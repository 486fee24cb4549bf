"""Runs an exported model, on TensorRT or ONNX Runtime."""
