"""Intervals and tests, on arrays. Nothing here knows of DuckDB, pandera or a study."""
