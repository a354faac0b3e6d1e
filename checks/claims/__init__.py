"""From printed numbers to verdicts."""
