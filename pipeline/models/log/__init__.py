"""Decision logs: importing them, and telling when one is misread."""
