"""Models that are trained here: each decision comes from a fold of the dataset's split."""
