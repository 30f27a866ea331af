"""Activations, by name or captured from a real function."""
