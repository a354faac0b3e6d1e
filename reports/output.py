"""The output folder. What an earlier audit left there goes first, so that nothing looks current."""

import shutil
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from studylock.specs.errors import InputError
from studylock.specs.folder import replacing

ALWAYS_OURS = (
    "report.html",
    "report.md",
    "findings.json",
    "junit.xml",
    "warehouse.duckdb",
    "warehouse.duckdb.wal",
)
LISTING = ".studylock-files"


def clear(out: Path) -> None:
    """Remove what studylock wrote, and nothing else: the folder may be the user's own."""
    if out.exists() and not out.is_dir():
        raise InputError(f"--out {out} is not a folder.")
    listing = out / LISTING
    listed = listing.read_text(encoding="utf-8").splitlines() if listing.is_file() else []
    for name in (*ALWAYS_OURS, *listed):
        if (out / name).parent.resolve().is_relative_to(out.resolve()) and not (
            out / name
        ).is_dir():
            (out / name).unlink(missing_ok=True)
    for folder in {Path(each).parent for each in listed} & {Path("tables"), Path("figures")}:
        with suppress(OSError):
            (out / folder).rmdir()
    listing.unlink(missing_ok=True)


def write(out: Path, files: dict[str, str], warehouse: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    with FileLock(out / ".studylock-lock"):
        clear(out)  # another audit may have finished meanwhile
        if taken := [name for name in files if (out / name).exists()]:
            raise InputError(
                f"{out / taken[0]} is not from an earlier audit. Choose another --out."
            )
        (out / LISTING).write_text("\n".join(files), encoding="utf-8")
        with replacing(out / "warehouse.duckdb", durable=False) as draft:
            shutil.move(warehouse, draft)
        for name, text in files.items():
            with replacing(out / name, durable=False) as draft:
                draft.write_text(text, encoding="utf-8", newline="\n")
