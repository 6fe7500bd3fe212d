"""Compiled linear-chain algorithms on NumPy arrays. Nothing here knows of entities or of torch."""
