"""Running PyTorch's matrix products in another chip's arithmetic."""
