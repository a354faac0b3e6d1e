"""`evaluate`: arrays or files, scored in memory by the scorer that an audit uses."""
