"""Which of a folder's files are logs, and which of those are folds."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import combinations
from pathlib import Path

from studylock.pipeline.drafts import bare, layout, names
from studylock.pipeline.drafts.columns import Column
from studylock.pipeline.drafts.headless import lines_above_rows
from studylock.pipeline.drafts.hints import Hints
from studylock.pipeline.drafts.reading import LogGuesses, check_every_file, read_log
from studylock.pipeline.drafts.sources import Source, stated_source
from studylock.pipeline.drafts.truths import is_named_for_answers, is_named_for_truths
from studylock.pipeline.drafts.units import is_ordered
from studylock.pipeline.files import suffix_of
from studylock.specs.errors import InputError
from studylock.warehouse.scratch import scratch_catalog

Logs = list[tuple[layout.Series, LogGuesses]]


@dataclass(frozen=True)
class Offered:
    """The files and folders that the user names, as paths from the folder that has them all."""

    folder: Path
    named: list[str]
    """The files that are named themselves, and so must be read."""
    inside: list[str]
    """The files in the folders."""
    beside: list[str]
    """Those that lie beside a named file, and may have its truths."""

    @classmethod
    def at(cls, paths: Sequence[Path]) -> "Offered":
        folder = common_folder(paths)
        named, inside, beside = list[str](), list[str](), list[str]()
        for path in paths:
            home = _home(path)
            above = Path(os.path.relpath(home, folder))
            found = [(above / name).as_posix() for name in layout.files_in(home, path.is_dir())]
            if path.is_dir():
                inside += found
            else:
                named.append((above / path.name).as_posix())
                beside += found
        if len(named) > 1 and any(is_named_for_truths(Path(name)) for name in named):
            beside = []
        return cls(folder, *(list(dict.fromkeys(names)) for names in (named, inside, beside)))


def _home(path: Path) -> Path:
    return path if path.is_dir() else path.parent


def common_folder(paths: Sequence[Path]) -> Path:
    homes = list(map(_home, paths))
    if len(set(homes)) == 1:
        return homes[0]
    folder = Path(os.path.commonpath([os.path.normpath(home.absolute()) for home in homes]))
    return folder if paths[0].is_absolute() else Path(os.path.relpath(folder))


def read_logs(offered: Offered, hints: Hints) -> tuple[Logs, list[str]]:
    """The logs, and the names of those that are left out for being in another format."""
    folder, reader = offered.folder, _Reader(offered, hints)
    files, other_formats = reader.logs()
    if len(files) == 1 and offered.named and not offered.inside:
        all_series = [layout.Series((files[0],), files)]
    else:
        all_series = layout.series_of(files, *reader.folds(files))
    if not all_series:
        raise InputError(f"{folder} holds no file that can be read as a log. To see why, name one.")
    logs = [(series, reader.read(*series.first_run)) for series in all_series]
    for series, whole in logs:
        paths = [folder / name for name in series.logs if (folder / name).exists()]
        for guesses in whole.divided.values() or [whole]:
            has_header = not any(model.terms.get("header") for model in guesses.models.values())
            if has_header and len(paths) > 1:
                check_every_file(guesses, paths)
        series.truths = [series.template_of(name) for name in whole.truth_files]
        if hints.truth_file:
            series.truths = [name.as_posix() for name in whole.truth_files]
    return logs, other_formats


class _Reader:
    def __init__(self, offered: Offered, hints: Hints) -> None:
        self._folder, self._offered, self._hints = offered.folder, offered, hints
        self._others = list(
            map(Path, dict.fromkeys([*offered.named, *offered.inside, *offered.beside]))
        )
        self.read = cache(self._read)
        self._truths = set[Path]()

    def _read(self, *names: str) -> LogGuesses:
        first, *others = files = [Path(name) for name in names]
        path, hints = self._folder / first, self._hints
        source = stated_source(path, hints.layout)
        lone = not (others or source.format or source.records or source.skip) and path.is_file()
        if lone and (column := bare.only_column(path)) is not None:
            return bare.read_bare(self._folder, first, column, hints)
        has_one_side = source.format and not source.has_truths
        if has_one_side and (is_named_for_truths(first) or "grade" in source.fields):
            raise InputError(f"{path} has no header, and seems to be truths. Give the answers.")
        try:
            return read_log(self._folder, files, source, self._others, hints)
        except InputError:
            if source != Source() or hints.layout or (skip := lines_above_rows(path)) is None:
                raise
        return read_log(self._folder, files, Source(skip=skip), self._others, hints)

    def logs(self) -> tuple[list[str], list[str]]:
        """A `score` alone may be a summary's, so such files are logs only where no others are."""
        named, inside = map(
            self._without_stated_truths, (self._offered.named, self._offered.inside)
        )
        if len(named) > 1 or inside:
            for name in named:
                with suppress(InputError):
                    self._truths.update(self.read(name).truth_files)
            with_answers = [name for name in named if not self._has_only_truths(name)]
            if with_answers or inside:
                named = with_answers
        found: tuple[list[str], list[str]] = [], []
        for needs_answers in True, False:
            format_of = partial(self._format, needs_answers=needs_answers)
            layout.by_format(inside, format_of)  # which finds their truths
            files = [name for name in inside if not self._has_only_truths(name)]
            if (found := layout.by_format(files, format_of))[0]:
                break
        return list(dict.fromkeys([*named, *found[0]])), found[1]

    def _without_stated_truths(self, names: list[str]) -> list[str]:
        stated = self._hints.truth_file and self._hints.truth_file.resolve()
        return [name for name in names if not stated or (self._folder / name).resolve() != stated]

    def _has_only_truths(self, name: str) -> bool:
        if not (is_named_for_truths(Path(name)) or Path(name) in self._truths):
            return False
        with suppress(InputError):
            guesses = self.read(name)
            is_whole = guesses.is_a_log and not guesses.truth_files
            return not is_whole or guesses.first.lacks_answers
        return True

    def _format(self, name: str, needs_answers: bool) -> str | None:
        """That of a log. Any other file has none."""
        path = Path(name)
        with suppress(InputError):
            guesses = self.read(name)
            pairing, layout_name = guesses.pairing, guesses.source.format
            has_no_header = layout_name or guesses.first.terms.get("header")
            if has_no_header and names.words_in(path.name) & names.INPUT_FILE:
                return None
            # Anything may be as long as another file, or share its ids.
            is_paired = pairing.is_sure if pairing else guesses.truth_files or not has_no_header
            is_plain = is_paired or is_named_for_answers(path) or layout_name in ("trec", "weka")
            is_weak = "score" in guesses.first.fields or not is_plain
            if guesses.is_a_log and not (needs_answers and is_weak):
                self._truths.update(guesses.truth_files if is_plain else ())
                return layout_name or suffix_of(path).removesuffix(".gz")
        return None

    def folds(self, files: list[str]) -> tuple[dict[str, re.Pattern[str]], set[str]]:
        """The mark of each fold's file, and the files that are named so but have the same units."""
        folds, repeats = {}, set[str]()
        for paths in layout.numbered(files, layout.FOLD_MARK):
            if self._have_own_units(paths) is False:
                repeats.update(paths)
            else:
                folds.update(dict.fromkeys(paths, layout.FOLD_MARK))
        unmarked = [name for name in files if not layout.FOLD_MARK.search(name)]
        for paths in layout.numbered(unmarked, layout.BARE_MARK):
            words = names.words_in(f"{self._folder.resolve().name}/{paths[0]}")
            have_own = self._have_own_units(paths)
            if have_own or (have_own is None and words & names.FOLD):
                folds.update(dict.fromkeys(paths, layout.BARE_MARK))
        return folds, repeats

    def _have_own_units(self, files: list[str]) -> bool | None:
        """By the ids of the first files, or else by their truths. None if neither tells."""
        ids, truths = [], []
        with suppress(InputError), scratch_catalog() as db:
            guesses = self.read(files[0])
            for name in files[:3]:
                rows = guesses.source.rows(db, [self._folder / name])
                unit, truth = (
                    Column(rows, rows.field(field))
                    if isinstance(field, str) and rows.has(field)
                    else None
                    for field in map(guesses.first.fields.get, ("unit", "truth"))
                )
                if unit and not unit.numbers_the_rows(len(unit.cells)):
                    ids.append(set(unit.cells))
                if truth and not guesses.truth_files:
                    truths.append(truth)
            if len(ids) > 1:
                if all(units == ids[0] for units in ids):
                    return False
                return all(ours.isdisjoint(theirs) for ours, theirs in combinations(ids, 2)) or None
            if truths and all(truth.cells == truths[0].cells for truth in truths):
                return None if is_ordered(truths[0].codes) else False
            if len({tuple(sorted(truth.cells)) for truth in truths}) > 1:
                return True
        return None
