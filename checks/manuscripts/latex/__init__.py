"""As much of TeX as decides which numbers a reader sees. Nothing is compiled or run."""
