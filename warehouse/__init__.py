"""What a study recorded: evidence files, their contracts, and the SQL views over them."""
