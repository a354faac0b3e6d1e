"""The gates. They return findings and print nothing."""
