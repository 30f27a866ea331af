"""Activations, by name, by formula, or captured from a real function."""
