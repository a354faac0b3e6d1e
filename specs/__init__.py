"""What a study says: its protocol, claims and lock."""
