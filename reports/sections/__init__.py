"""The report's sections, as blocks that any format can render."""
