"""Dataset readers: from files to a population of labelled units."""
