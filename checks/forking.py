"""Where the gates' suites run: in this process, or in a fork.

Importing Great Expectations takes as long as loading and scoring a study. A fork does it meanwhile.
"""

import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing import get_context
from multiprocessing.connection import Connection

Pairs = Sequence[tuple[str, str | None]]
Suite = Callable[[Pairs], tuple[bool, list[int]]]


def here(pairs: Pairs) -> tuple[bool, list[int]]:
    from studylock.checks import suites

    return suites.all_equal(pairs)


@contextmanager
def forked() -> Iterator[Suite]:
    """For a process that has no other threads yet."""
    context = get_context("fork")  # a new interpreter would import from the working directory
    ours, theirs = context.Pipe()
    fork = context.Process(target=_serve, args=(theirs, ours))
    fork.start()
    theirs.close()

    def there(pairs: Pairs) -> tuple[bool, list[int]]:
        try:
            ours.send(pairs)
            answer: tuple[bool, list[int]] | str = ours.recv()
        except (EOFError, ConnectionError):
            answer = "the process that runs Great Expectations has ended"
        if isinstance(answer, str):
            raise RuntimeError(answer)
        return answer

    try:
        yield there
    finally:
        fork.kill()
        fork.join()
        ours.close()


def _serve(pipe: Connection, parents_end: Connection) -> None:
    parents_end.close()  # so that the pipe ends, and this process too, if the parent is killed
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    from studylock.checks import suites

    with suppress(EOFError, ConnectionError):
        while True:
            pairs = pipe.recv()
            try:
                pipe.send(suites.all_equal(pairs))
            except suites.SuiteError as error:
                pipe.send(str(error))
