"""Optional dependencies."""

from importlib.util import find_spec

from studylock.specs.errors import RunError


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise RunError(
                f"This needs {module}, which is not installed. "
                f'In a clone of studylock, run: pip install ".[{extra}]"'
            )
