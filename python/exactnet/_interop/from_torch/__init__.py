"""Importing a PyTorch module."""
