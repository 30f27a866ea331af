"""Constructing networks, and proving what they compute."""
