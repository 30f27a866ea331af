"""Users' own multilayer perceptrons, from PyTorch and ONNX."""
