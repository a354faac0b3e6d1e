"""`init --from-log`: a protocol drafted from a log. Where the rows allow two readings, it asks."""
