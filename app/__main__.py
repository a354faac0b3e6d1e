"""The command line, as a process of its own."""

import atexit
import gc

from studylock.cli import main


def program() -> None:
    # Our libraries make a million objects as they load. Collecting among those costs a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    main(obj="own process")


if __name__ == "__main__":
    program()
