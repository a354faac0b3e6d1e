"""Planted faults, to show that the gates catch them."""
