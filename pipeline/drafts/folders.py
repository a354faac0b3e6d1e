"""Which of a folder's files are logs, and which of those are folds."""

import re
from contextlib import suppress
from functools import cache, partial
from itertools import combinations
from pathlib import Path

from studylock.pipeline.drafts import bare, layout, names
from studylock.pipeline.drafts.columns import Column
from studylock.pipeline.drafts.reading import LogGuesses, check_every_file, read_log
from studylock.pipeline.drafts.sources import source_of
from studylock.pipeline.drafts.truths import is_named_for_answers, is_named_for_truths
from studylock.pipeline.drafts.units import is_ordered
from studylock.pipeline.files import suffix_of
from studylock.specs.errors import InputError
from studylock.warehouse.scratch import scratch_database

Logs = list[tuple[layout.Series, LogGuesses]]


def read_logs(folder: Path, only: str | None) -> tuple[Logs, list[str]]:
    """The logs, and the names of those that are left out for being in another format."""
    reader = _Reader(folder, layout.files_in(folder, is_deep=not only))
    other_formats: list[str] = []
    if only:
        all_series = [layout.Series((only,), [only])]
    else:
        files, other_formats = reader.logs()
        all_series = layout.series_of(files, *reader.folds(files))
    if not all_series:
        raise InputError(f"{folder} holds no file that can be read as a log. To see why, name one.")
    logs = [(series, reader.read(*series.first_run)) for series in all_series]
    for series, guesses in logs:
        paths = [folder / name for name in series.logs if (folder / name).exists()]
        has_header = not any(model.terms.get("header") for model in guesses.models.values())
        if has_header and len(paths) > 1:
            check_every_file(guesses, paths)
        series.truths = [series.template_of(name) for name in guesses.truth_files]
    return logs, other_formats


class _Reader:
    def __init__(self, folder: Path, files: list[str]) -> None:
        self._folder, self._files = folder, files
        self.read = cache(self._read)
        self._truths = set[Path]()

    def _read(self, *names: str) -> LogGuesses:
        first, *others = files = [Path(name) for name in names]
        path = self._folder / first
        source = source_of(path)
        lone = not (others or source.format or source.records) and path.is_file()
        if lone and (column := bare.only_column(path)) is not None:
            return bare.read_bare(self._folder, first, column)
        has_one_side = source.format and "truth" not in source.fields.values()
        if has_one_side and (is_named_for_truths(first) or "grade" in source.fields):
            raise InputError(f"{path} has no header, and seems to be truths. Give the answers.")
        return read_log(self._folder, files, source, [Path(name) for name in self._files])

    def logs(self) -> tuple[list[str], list[str]]:
        """A `score` alone may be a summary's, so such files are logs only where no others are."""
        found: tuple[list[str], list[str]] = [], []
        for needs_answers in True, False:
            format_of = partial(self._format, needs_answers=needs_answers)
            layout.by_format(self._files, format_of)  # which finds their truths
            files = [name for name in self._files if not self._has_only_truths(name)]
            if (found := layout.by_format(files, format_of))[0]:
                break
        return found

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
            is_plain = is_paired or is_named_for_answers(path) or layout_name == "trec"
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
        with suppress(InputError), scratch_database() as (db, _):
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
