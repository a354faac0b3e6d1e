"""The commands that write to claims and manuscripts: `bind` and `update`."""
