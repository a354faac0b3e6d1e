"""From decisions to numbers."""
