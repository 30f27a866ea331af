"""Errors, and checking and converting what users pass."""
