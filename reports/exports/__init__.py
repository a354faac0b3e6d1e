"""Files for other programs: LaTeX, CSV, values for a manuscript, and CI summaries."""
