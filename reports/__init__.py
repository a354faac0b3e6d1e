"""What people and CI servers read. Nothing here computes a score."""
