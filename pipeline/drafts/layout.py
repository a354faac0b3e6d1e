"""What the paths in a folder of logs say: which part names a run, a dataset or a model."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import chain, combinations
from math import prod
from pathlib import Path, PurePosixPath

from studylock.pipeline.drafts.names import SPLITS
from studylock.pipeline.files import suffix_of
from studylock.pipeline.models.log.kind import RUN
from studylock.specs.errors import InputError, some
from studylock.specs.hashing import natural_key
from studylock.specs.registry import registered

_NUMBERED = r"(?i)(?<![a-z])(?:%s)[-_= ]?(?P<number>[0-9]+)(?![0-9]|\.[0-9])"
# In the order of trust. The last two may be checkpoints or settings, which are no repetitions.
RUN_MARKS = [
    re.compile(_NUMBERED % "seed"),
    re.compile(_NUMBERED % "run|rep|repeat|repetition"),
    re.compile(_NUMBERED % "epoch|trial"),
    re.compile(r"(?<![^/])(?P<number>[0-9]+)(?=/|\.[a-z.]+$)"),
]
SEED_MARK, SURE_MARKS = RUN_MARKS[0], RUN_MARKS[:2]
PART_MARK = re.compile(_NUMBERED % "k?fold|cv|split|part|shard|chunk|rank")


@dataclass
class Series:
    """One model's files for one dataset."""

    words: tuple[str, ...]
    """Its path, without its run and its fold."""
    paths: list[str] = field(default_factory=list)
    runs: list[str] = field(default_factory=list)
    mark: re.Pattern[str] | None = None
    """What shows them in its path."""
    truths: str | None = None
    """The path of a file of their own."""

    @property
    def first_run(self) -> list[str]:
        return [each.replace(RUN, "".join(self.runs[:1])) for each in self.paths]

    @property
    def every_file(self) -> list[str]:
        paths = [*self.paths, *filter(None, [self.truths])]
        return [each.replace(RUN, run) for run in self.runs or [RUN] for each in paths]

    def under(self, home: PurePosixPath) -> "Series":
        truths = self.truths and str(home / self.truths)
        return replace(self, paths=[str(home / each) for each in self.paths], truths=truths)


def readable_files(folder: Path) -> list[str]:
    found = (each.relative_to(folder) for each in folder.rglob("*") if each.is_file())
    seen = (each for each in found if not any(p.startswith((".", "~$")) for p in each.parts))
    formats = registered("formats")
    return sorted((p.as_posix() for p in seen if suffix_of(p) in formats), key=natural_key)


def by_format(files: Iterable[str], is_a_log: Callable[[str], bool]) -> tuple[list[str], list[str]]:
    """The logs in the commonest format, and the others. One log vouches for those named like it."""
    alike, families = defaultdict(list), defaultdict[str, list[str]](list)
    for each in files:
        alike[each.count("/"), re.sub("[0-9]+", "0", Path(each).name)].append(each)
    for paths in (each for each in alike.values() if any(map(is_a_log, each[:3]))):
        families[suffix_of(Path(paths[0])).removesuffix(".gz")] += paths
    formats = list(registered("formats"))
    best = max(families, key=lambda s: (len(families[s]), -formats.index(s)), default="")
    main = families.pop(best, [])
    return sorted(main, key=natural_key), sorted(chain(*families.values()), key=natural_key)


def namesakes(series: Series, every: list[Series]) -> list[str]:
    """The paths that differ from its own only in a number, with its own, if there are several."""
    shapes = [(re.sub("[0-9]+", "0", own.paths[0]), own.paths[0]) for own in every]
    paths = [path for shape, path in shapes if shape == re.sub("[0-9]+", "0", series.paths[0])]
    numbers = [re.findall("[0-9]+", path) for path in paths]
    changing = [{*map(int, column)} for column in zip(*numbers, strict=True) if len({*column}) > 1]
    counts_up = len(changing) == 1 and changing[0] - {0} == {*range(1, max(changing[0]) % 1000 + 1)}
    return paths if counts_up and len(paths) > 2 else []


def series_of(files: list[str]) -> list[Series]:
    found: dict[tuple[tuple[str, ...], bool, bool], Series] = {}
    for path in files:
        mark = next((each for each in RUN_MARKS if each.search(path)), None)
        run, template, bare = _without_run(path, mark) if mark else (None, path, path)
        bare, parts = PART_MARK.subn("", bare[: -len(suffix_of(Path(path)))])
        words = tuple(filter(None, (each.strip("-_. =") for each in bare.split("/"))))
        key = words, bool(run), bool(parts)
        series = found.setdefault(key, Series(words, mark=mark))
        series.paths += [template] * (template not in series.paths)
        series.runs += [run] if run and run not in series.runs else []
    namesakes = Counter(words for words, _, _ in found)
    for (words, repeated, parted), series in found.items():
        _require_every_part(series.paths)
        # A file beside the folds or the seeds is something else, such as a final model's.
        if namesakes[words] > 1 and (repeated or parted):
            own = [*words[-1:], *["runs"] * repeated, *["folds"] * parted]
            series.words = (*words[:-1], "-".join(own))
    return list(found.values())


def _require_every_part(paths: list[str]) -> None:
    numbers = {int(found["number"]) for each in paths if (found := PART_MARK.search(each))}
    for absent in (n + 1 for n in sorted(numbers)[:-1] if n + 1 not in numbers):
        raise InputError(
            f"{some(paths)} would be read as one, and there is none numbered {absent}."
        )


def _without_run(path: str, mark: re.Pattern[str]) -> tuple[str, str, str]:
    """The run, the path with {run} in its place, and the path with no word of it."""
    run = next(mark.finditer(path))["number"]
    template = mark.sub(lambda m: m[0].replace(run, RUN) if m["number"] == run else m[0], path)
    return run, template, mark.sub(lambda m: "" if m["number"] == run else m[0], path)


def names_of(series: list[Series], truths: list[Counter[str]]) -> list[tuple[str, str]]:
    """The dataset and the model of each. A word names datasets if the truths change with it."""
    width = max(len(each.words) for each in series)
    # Where some lie deeper than others, their files' names still line up.
    rows = [
        each.words[:-1] + ("",) * (width - len(each.words)) + each.words[-1:] for each in series
    ]
    columns = [part for column in zip(*rows, strict=True) for part in _split(column)]
    columns = [each for each in columns if len(set(each)) > 1]
    of_datasets = [_changes_truths(at, columns, truths) for at in range(len(columns))]

    def name(index: int, of_dataset: bool) -> str:
        own = (c[index] for c, its in zip(columns, of_datasets, strict=True) if its == of_dataset)
        return "_".join(dict.fromkeys(filter(None, own)))

    return [(name(index, True), name(index, False)) for index in range(len(series))]


def _split(column: tuple[str, ...]) -> list[tuple[str, ...]]:
    """`cifar_resnet` is two words where every first one comes with every second one."""
    parts = [each.split("_") for each in column]
    if len({len(each) for each in parts}) > 1:
        return [column]
    columns = list(zip(*parts, strict=True))
    return columns if prod(len(set(each)) for each in columns) == len(set(column)) else [column]


def _changes_truths(at: int, columns: list[tuple[str, ...]], truths: list[Counter[str]]) -> bool:
    splits = {frozenset(SPLITS & {*re.findall("[a-z]+", each.lower())}) for each in columns[at]}
    if all(splits) and len(splits) > 1:
        return True
    pairs = [
        (a, b) for a, b in combinations(range(len(truths)), 2) if columns[at][a] != columns[at][b]
    ]
    others = [each for each in columns if each is not columns[at]]
    alone = [(a, b) for a, b in pairs if all(each[a] == each[b] for each in others)]
    # A few rows more or less are a fault for the audit to name, and not another dataset.
    gaps = [
        ((truths[a] - truths[b]) + (truths[b] - truths[a])).total() > 0.05 * truths[a].total()
        for a, b in alone or pairs
    ]
    return 2 * sum(gaps) > len(gaps)
