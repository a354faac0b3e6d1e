"""A study through time: its plan, and freezing, running, amending and merging it."""
