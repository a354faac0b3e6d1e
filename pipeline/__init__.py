"""The stages that make evidence, and the scores that come from it."""
