"""Importing an ONNX model."""
