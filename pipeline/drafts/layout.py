"""What the paths in a folder of logs say: which part names a run, a dataset or a model."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, combinations, pairwise, product
from math import prod
from pathlib import Path, PurePosixPath
from posixpath import normpath

from studylock.pipeline.drafts.names import SPLITS, words_in
from studylock.pipeline.drafts.sources import NOTES
from studylock.pipeline.files import suffix_of
from studylock.pipeline.models.log.kind import FOLD, RUN
from studylock.specs.errors import InputError, some
from studylock.specs.hashing import natural_key
from studylock.specs.registry import registered

Words = tuple[str, ...]
NUMBER = re.compile("[0-9]+")
_NUMBERED = r"(?i)(?<![a-z])(?:%s)[-_= ]?(?P<number>[0-9]+)(?![0-9]|\.[0-9])"
# In the order of trust. The last two may be checkpoints or settings, which are no repetitions.
RUN_MARKS = [
    re.compile(_NUMBERED % "seed"),
    re.compile(_NUMBERED % "run|rep|repeat|repetition"),
    re.compile(_NUMBERED % "epoch|trial"),
    re.compile(r"(?<![^/])(?P<number>[0-9]+)(?=/|\.[a-z.]+$)"),
]
SEED_MARK, SURE_MARKS = RUN_MARKS[0], RUN_MARKS[:2]
FOLD_MARK, BARE_MARK = re.compile(_NUMBERED % "k?fold|cv|split"), RUN_MARKS[-1]
PART_MARK = re.compile(_NUMBERED % "k?fold|cv|split|part|shard|chunk|rank")


@dataclass
class Series:
    """One model's files for one dataset."""

    words: Words
    """Its path, without its run and its fold."""
    paths: list[str] = field(default_factory=list)
    runs: list[str] = field(default_factory=list)
    mark: re.Pattern[str] | None = None
    """The pattern that finds the run in its paths."""
    truths: list[str] = field(default_factory=list)
    """A separate file of truths, and then those that go beside it or may be meant instead."""
    folds: list[str] = field(default_factory=list)

    @property
    def first_run(self) -> list[str]:
        return self._files(self.paths, self.runs[:1])

    @property
    def logs(self) -> list[str]:
        return self._files(self.paths, self.runs)

    @property
    def every_file(self) -> list[str]:
        return self._files([*self.paths, *self.truths], self.runs)

    def _files(self, paths: list[str], runs: list[str]) -> list[str]:
        each = product(runs or [RUN], self.folds or [FOLD], paths)
        names = (path.replace(RUN, run).replace(FOLD, fold) for run, fold, path in each)
        return list(dict.fromkeys(names))

    def template_of(self, truths: Path) -> str:
        """Truths that lie beside the first log lie beside each."""
        if truths.parent == Path(self.first_run[0]).parent:
            return str(PurePosixPath(self.paths[0]).with_name(truths.name))
        return truths.as_posix()

    def under(self, home: PurePosixPath) -> "Series":
        paths, truths = (
            [normpath(home / path) for path in side] for side in (self.paths, self.truths)
        )
        return replace(self, paths=paths, truths=truths)


def files_in(folder: Path, is_deep: bool = True) -> list[str]:
    """Those that are neither hidden nor notes."""
    found = folder.rglob("*") if is_deep else folder.glob("*")
    paths = (path.relative_to(folder) for path in found if path.is_file())
    shown = (path for path in paths if not any(part.startswith((".", "~$")) for part in path.parts))
    # A saved study has copies of its logs, which are no further models.
    studies = (
        [lock.parent.relative_to(folder) for lock in folder.rglob("protocol.lock")]
        if is_deep
        else []
    )
    copies = [study / name for study in studies for name in ("logs", "evidence")]
    shown = (path for path in shown if not any(map(path.is_relative_to, copies)))
    usable = (path for path in shown if is_a_table(path) or not NOTES.fullmatch(path.name))
    return sorted((path.as_posix() for path in usable), key=natural_key)


def is_a_table(path: Path) -> bool:
    return suffix_of(path) in registered("formats")


def by_format(
    files: Iterable[str], format_of_log: Callable[[str], str | None]
) -> tuple[list[str], list[str]]:
    """The logs in the commonest format, and the others. One log vouches for those named like it."""
    alike, families = defaultdict(list), defaultdict[str, list[str]](list)
    for file in files:
        alike[file.count("/"), NUMBER.sub("0", Path(file).name)].append(file)
    for paths in alike.values():
        if family := next(filter(None, map(format_of_log, paths[:3])), None):
            families[family] += paths
    order = list(dict.fromkeys([*registered("formats"), *families]))
    best = max(sorted(families, key=order.index), key=lambda key: len(families[key]), default="")
    main = families.pop(best, [])
    return sorted(main, key=natural_key), sorted(chain(*families.values()), key=natural_key)


def numbered_siblings(series: Series, others: list[Series]) -> list[str]:
    """The series' path and those that differ from it in one number, if three or more count up."""
    shape = NUMBER.sub("0", series.paths[0])
    paths = [other.paths[0] for other in others if NUMBER.sub("0", other.paths[0]) == shape]
    numbers = map(NUMBER.findall, paths)
    changing = [{*map(int, column)} for column in zip(*numbers, strict=True) if len({*column}) > 1]
    counts_up = len(changing) == 1 and changing[0] - {0} == {*range(1, max(changing[0]) % 1000 + 1)}
    return paths if counts_up and len(paths) > 2 else []


def numbered(files: list[str], mark: re.Pattern[str]) -> list[list[str]]:
    """Each group of files whose paths differ only in the number that a mark finds."""
    groups = defaultdict(list)
    for path in filter(mark.search, files):
        groups[_without(path, mark, FOLD)[1]].append(path)
    return [paths for paths in groups.values() if len(paths) > 1]


def series_of(
    files: list[str], folds: Mapping[str, re.Pattern[str]], repeats: Collection[str]
) -> list[Series]:
    """`folds` has the mark of each fold's file. `repeats` are only named like folds."""
    by_key: dict[tuple[Words, bool, bool], Series] = {}
    for path in files:
        fold, template, bare = None, path, path
        if path in folds:
            fold, template, bare = _without(path, folds[path], FOLD)
        marks = [*RUN_MARKS, FOLD_MARK] if path in repeats else RUN_MARKS
        mark, run = next((pattern for pattern in marks if pattern.search(template)), None), None
        if mark:
            run, template, _ = _without(template, mark, RUN)
            bare = _without(bare, mark, RUN)[2] if mark.search(bare) else bare
        bare, parts = PART_MARK.subn("", _without_suffix(bare, Path(path)))
        words = tuple(filter(None, (word.strip("-_. =") for word in bare.split("/"))))
        series = by_key.setdefault(
            (words, bool(run), bool(parts or fold)), Series(words, mark=mark)
        )
        if fold and fold not in series.folds:
            series.folds.append(fold)
        if template not in series.paths:
            series.paths.append(template)
        if run and run not in series.runs:
            series.runs.append(run)
    namesakes = Counter(words for words, _, _ in by_key)
    for (words, has_runs, has_folds), series in by_key.items():
        series.folds.sort(key=natural_key)
        _require_every_part(series)
        # A file beside the folds or the seeds is something else, such as a final model's.
        if namesakes[words] > 1 and (has_runs or has_folds):
            tags = (*words[-1:], "runs" if has_runs else "", "folds" if has_folds else "")
            series.words = (*words[:-1], "-".join(tag for tag in tags if tag))
    return list(by_key.values())


def _without_suffix(name: str, path: Path) -> str:
    """An ending that names no format may be all that tells two files apart."""
    return name[: -len(suffix_of(path))] if is_a_table(path) else name


def _require_every_part(series: Series) -> None:
    paths = series.first_run
    numbers = {int(match["number"]) for path in paths if (match := PART_MARK.search(path))}
    numbers = set(map(int, series.folds)) or numbers
    for number, following in pairwise(sorted(numbers)):
        if following != number + 1:
            raise InputError(
                f"{some(paths)} would be read as one, and there is none numbered {number + 1}. "
                "Add the missing file, or number them without a gap."
            )


def _without(path: str, mark: re.Pattern[str], placeholder: str) -> tuple[str, str, str]:
    """A run or a fold, the path with a placeholder for it, and the path with no word of it."""
    number = next(mark.finditer(path))["number"]
    template = mark.sub(
        lambda match: (
            match[0].replace(number, placeholder) if match["number"] == number else match[0]
        ),
        path,
    )
    return (
        number,
        template,
        mark.sub(lambda match: "" if match["number"] == number else match[0], path),
    )


def names_of(all_series: list[Series], truths: list[Counter[str]]) -> list[tuple[str, str]]:
    """Each series' dataset and model. A word names datasets if the truths change with it."""
    paths = [series.words for series in all_series]
    width = max(map(len, paths))
    # Where some lie deeper than others, their files' names still line up.
    rows = [words[:-1] + ("",) * (width - len(words)) + words[-1:] for words in paths]
    columns = [part for column in zip(*rows, strict=True) for part in _split(column)]
    columns = [column for column in columns if len(set(column)) > 1]
    datasets = [column for column in columns if _changes_truths(column, columns, truths)]
    models = [column for column in columns if column not in datasets]

    def name(parts: list[Words], row: int) -> str:
        return "_".join(dict.fromkeys(part[row] for part in parts if part[row]))

    return [(name(datasets, row), name(models, row)) for row in range(len(all_series))]


def _split(column: Words) -> list[Words]:
    """`cifar_resnet` is two words where every first one comes with every second one."""
    parts = [name.split("_") for name in column]
    if len({len(words) for words in parts}) > 1:
        return [column]
    columns = list(zip(*parts, strict=True))
    return columns if prod(len(set(words)) for words in columns) == len(set(column)) else [column]


def _changes_truths(column: Words, columns: list[Words], truths: list[Counter[str]]) -> bool:
    splits = {frozenset(SPLITS & words_in(word)) for word in column}
    if all(splits) and len(splits) > 1:
        return True
    pairs = [(i, j) for i, j in combinations(range(len(truths)), 2) if column[i] != column[j]]
    others = [other for other in columns if other is not column]
    alone = [(i, j) for i, j in pairs if all(other[i] == other[j] for other in others)]
    # A few rows more or less are a fault for the audit to name, and not another dataset.
    gaps = [
        ((truths[i] - truths[j]) + (truths[j] - truths[i])).total() > 0.05 * truths[i].total()
        for i, j in alone or pairs
    ]
    return 2 * sum(gaps) > len(gaps)
