"""Users' own files: decision logs and tables of features."""
