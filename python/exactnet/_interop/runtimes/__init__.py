"""Exporting a network to PyTorch and ONNX, and running it there."""
