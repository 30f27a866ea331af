"""Intercepting PyTorch's operators as they are dispatched."""
