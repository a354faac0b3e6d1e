"""What only the HTML page has: figures, browsable rows and the details of a number."""
