"""An append-only file of a stage's finished folds or answers, so that a killed run resumes."""

import json
import os
from pathlib import Path
from threading import Lock
from typing import Any

from studylock.specs.errors import RunError


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = Lock()

    def __len__(self) -> int:
        return len(self._whole_lines())

    def read(self) -> list[dict[str, Any]]:
        entries = []
        for number, line in enumerate(self._whole_lines(), 1):
            try:
                entries.append(json.loads(line))
            except ValueError:
                raise RunError(
                    f"{self.path}:{number} is damaged. Delete that line to do its work again."
                ) from None
        return entries

    def open(self) -> "Journal":
        """Make the file ready for appending. A last line that a crash cut short goes."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.truncate(sum(len(line) + 1 for line in self._whole_lines()))
        return self

    def append(self, entry: dict[str, Any]) -> None:
        with self._lock, self.path.open("ab") as file:
            file.write(json.dumps(entry).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())

    def _whole_lines(self) -> list[bytes]:
        return self.path.read_bytes().split(b"\n")[:-1] if self.path.exists() else []
