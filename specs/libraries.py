"""Optional dependencies. The versions of those that score are frozen with the protocol."""

from functools import cache
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec

from studylock.specs.errors import RunError


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise _missing(module, extra)


@cache
def installed(library: str, extra: str) -> str:
    try:
        return version(library)
    except PackageNotFoundError:
        raise _missing(library, extra) from None


def _missing(library: str, extra: str) -> RunError:
    return RunError(
        f"This needs {library}, which is not installed. "
        f'In a clone of studylock, run: pip install ".[{extra}]"'
    )
