"""How a study asks for less than it did at an earlier commit."""
