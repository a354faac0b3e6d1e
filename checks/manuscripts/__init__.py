"""Markdown and LaTeX, read into the text and the tables that a reader sees."""
