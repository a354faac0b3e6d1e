"""The metrics that tasks list, by family. Each is defined whole, in one place."""
