"""Formats, and the ways in which a sum is rounded and ordered."""
