"""The compiled PDF, as the judge of what a reader sees."""
