"""The command line, as a process of its own."""

import atexit
import gc
import io
import sys

from studylock.cli import main


def program() -> None:
    # Our libraries make a million objects as they load. Collecting among those costs a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe has no ≥
        sys.stdout.reconfigure(errors="backslashreplace")
    main(obj="own process")


if __name__ == "__main__":
    program()
