"""Networks as PyTorch modules and ONNX models, and the runtimes that run them."""
