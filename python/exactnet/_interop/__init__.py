"""Networks to and from PyTorch and ONNX, and the runtimes that run them."""
