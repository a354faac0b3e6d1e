"""`check`: a manuscript against some predictions, with no study of the user's."""
