"""From a number to the rows behind it, and to a query that gives it."""
