"""Phrases that every output shares."""

SIMULATED = "SIMULATED: these decisions come from a stand-in, and say nothing about any model."
TESTS = {"mcnemar": "McNemar", "delong": "DeLong"}
"""Any other test goes by its key."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
