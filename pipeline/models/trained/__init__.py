"""Supervised models: each decision comes from a fold."""
