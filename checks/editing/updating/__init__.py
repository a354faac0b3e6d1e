"""`update`: rewriting claimed numbers, in place, from the evidence."""
