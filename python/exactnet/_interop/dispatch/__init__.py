"""Watching PyTorch's operators as they are dispatched."""
