"""The output folder. What an earlier audit left there goes first, so that nothing looks current."""

import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from studylock.reports.terminal.grids import to_json
from studylock.specs.errors import InputError
from studylock.specs.folder import replacing

FINDINGS = "findings.json"
SUMMARY = "summary.md"
WAREHOUSE = "warehouse.duckdb"


def folders(studies: Sequence[str], out: Path | None, rehearsal: bool) -> dict[str, Path]:
    """Each study's output folder. Namesakes are told apart by the folders above them."""
    paths = {study: Path(study).resolve() for study in studies}
    if out and len(paths) == 1:
        return dict.fromkeys(paths, out)
    depth, distinct = 1, {*paths.values()}
    while len({path.parts[-depth:] for path in distinct}) < len(distinct):
        depth += 1
    suffix = "-rehearsal" if rehearsal else ""
    return {
        study: Path(out or "out", "-".join(path.parts[1:][-depth:]) + suffix)
        for study, path in paths.items()
    }


def clear(out: Path) -> None:
    """Remove the files that findings.json lists, and no others: the folder may be the user's."""
    if out.exists() and not out.is_dir():
        raise InputError(f"--out {out} is not a folder. Choose another.")
    try:
        listed = json.loads((out / FINDINGS).read_bytes())["studylock_files"]
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return
    for name in (*listed, f"{WAREHOUSE}.wal", FINDINGS):
        if (out / name).parent.resolve().is_relative_to(out.resolve()):
            (out / name).unlink(missing_ok=True)
    for folder in {Path(name).parent for name in listed} - {Path()}:
        with suppress(OSError):
            (out / folder).rmdir()


def write(out: Path, findings: dict[str, object], files: dict[str, str], warehouse: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    with FileLock(out / ".studylock-lock"):
        clear(out)  # another audit may have finished meanwhile
        names = [*files, WAREHOUSE]
        if taken := [name for name in (FINDINGS, *names) if (out / name).exists()]:
            raise InputError(
                f"{out / taken[0]} is not from an earlier audit. Choose another --out."
            )
        # The list goes first, so that whatever a kill leaves behind is on it.
        files = {FINDINGS: to_json(findings | {"studylock_files": names})} | files
        for name, text in files.items():
            with replacing(out / name, durable=False) as draft:
                draft.write_text(text, encoding="utf-8", newline="\n")
        with replacing(out / WAREHOUSE, durable=False) as draft:
            shutil.move(warehouse, draft)
