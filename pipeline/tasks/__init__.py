"""A file for each kind of answer that a model can give: its columns, checks and metrics."""
