"""The `log` kind: decisions that were made elsewhere."""

import re
from collections.abc import Iterator
from itertools import product
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from studylock.pipeline.models.asked.extracting import pattern_problem
from studylock.pipeline.models.log.fields import Coded, Layout, LogFields, Texts, TruthFile, as_list
from studylock.specs import limits
from studylock.specs.base import (
    Distinct,
    Ids,
    Name,
    OneOrMany,
    Ranged,
    Text,
    algorithm,
    expand_range,
)
from studylock.specs.datasets import folded
from studylock.specs.errors import suggest
from studylock.specs.models import Model, Recipe, Setting, Vectors
from studylock.specs.registry import built_in, registered
from studylock.specs.tasks import Structure, Task, task_named

Tool = Literal["inspect", "lm_eval"]
TOOL_KEYS = {"scorer": "inspect", "filter": "lm_eval", "metric": "lm_eval"}
TOOL_FIELDS = {"unit": "question", "score": "score", "latency_s": "seconds"}
TOOL_FIELDS |= {"input_tokens": "input_tokens", "output_tokens": "output_tokens"}
DATASET, RUN, FOLD = "{dataset}", "{run}", "{fold}"
IN_ORDER = "{order}"
LAYOUT_FIELDS = {
    "lines": {"truth": "text", "prediction": "text"},
    "conll": {"truth": "tag", "prediction": "tag"},
    "trec": {"unit": "query", "document": "document", "truth": "grade", "prediction": "score"},
}


def for_dataset(texts: str | list[str], dataset: str) -> list[str]:
    return [text.replace(DATASET, dataset) for text in as_list(texts)]


def fold_numbers(names: list[str]) -> dict[str, int]:
    """Folds that are not named by numbers are counted from 0."""
    are_numbers = all(re.fullmatch("0|[1-9][0-9]{0,8}", name) for name in names)
    return {name: int(name) if are_numbers else place for place, name in enumerate(names)}


class LogFile(NamedTuple):
    path: str
    run: str | None
    fold: str | None = None


def _no_count(folds: Any) -> Any:
    if isinstance(folds, str) and folds.isdecimal():
        raise ValueError(f"name the folds, as in 0..{max(int(folds) - 1, 1)} or 1..{folds}")
    return expand_range(folds)


class LogModel(Model):
    algorithm: int = algorithm(2)
    path: Texts
    """Several files are read as one. `{dataset}`, `{run}` and `{fold}` stand for each of those."""
    runs: Annotated[OneOrMany[Text], Field(max_length=limits.RUNS), Ranged] | None = None
    """Repetitions on the same units, such as seeds. `0..4` stands for those numbers."""
    excluded_runs: dict[Text, Text] | None = None
    """Runs that were made and are not scored, each with the reason."""
    folds: (
        Annotated[
            list[Text],
            Field(min_length=2, max_length=limits.FOLDS),
            Distinct,
            BeforeValidator(_no_count),
        ]
        | None
    ) = None
    """Parts that hold different units. `0..4` stands for those numbers."""
    format: Layout | None = None
    """For a file with no header and no quoting. That gives `fields` their defaults."""
    fields: LogFields
    """Where each thing is in a row. A dot goes into a nested object."""
    tool: Tool | None = None
    """Whose log it is. That gives `fields` their defaults."""
    scorer: Text | None = None
    """Of inspect_ai, where its log has several."""
    filter: Text | None = None
    """Of lm-evaluation-harness, where its log has several."""
    metric: Text | None = None
    """The same."""
    records: Text | None = None
    """The path to the rows inside one JSON document. `{name}` takes every key at its level."""
    extract: Text | None = None
    """A pattern in RE2's syntax, whose group takes the label out of a choice in free text."""
    header: bool | None = None
    """With `false`, a field is a column's number, from 1."""
    skip: Annotated[int, Field(ge=1, le=50)] | None = None
    """With no header: the number of lines above the rows. One that looks like a row is refused."""
    copies: Literal["left_out"] | None = None
    """A row that repeats an earlier one in every field, as in a padded batch, is not scored. It
    needs `fields.unit`."""
    truth_file: TruthFile | None = None
    """A second file, which holds `fields.truth`."""
    indexed: OneOrMany[Coded] | None = None
    """Fields that hold a position in `labels`, counted from 0."""
    codes: dict[Coded, dict[Text, Text]] | None = None
    """What a field's values stand for, such as `{choice: {1: no, 2: yes}}`. A code that no row has
    is refused, unless the others cover every row."""
    positive: Text | None = None
    """The label whose probability `fields.probability` holds. By default, the second."""
    as_written: bool | None = None
    """The log means what it says, although it looks misread, or its runs look copied."""
    tracked: bool | None = None
    """The log is replaced as the model changes. Its units, truths and attributes stay frozen."""
    made_by: OneOrMany[Text] | None = None
    """The code and weights that the log comes from: files, folders, or patterns with `*`."""
    where: dict[Text, OneOrMany[str]] | None = None
    """Keep only the rows with these values, each of which must be some row's. Several models can
    share a file this way, and with `{dataset}` as a value, several datasets."""
    representation: OneOrMany[Name] = Field(default=["native"])
    """A name, or a list of them with `fields.representation`."""
    training_subjects: Ids | None = None
    """The folds gate fails if one of them is in the log, or is spelt unlike the log's, as `S7` for
    `7`. `1..3` stands for those numbers."""

    runner = "studylock.pipeline.models.log.importing:Importing"
    provenances = ("imported",)
    not_in_answers = (
        *Model.not_in_answers,
        "as_written",
        "training_subjects",
        "tracked",
        "made_by",
        "excluded_runs",
    )

    @model_validator(mode="before")
    @classmethod
    def _has_its_tools_fields(cls, data: Any) -> Any:
        if not (isinstance(data, dict) and data.get("tool")):
            return data
        given = data.get("fields")
        if not isinstance(given, dict | None):
            return data
        has_epochs = data.get("runs") and RUN not in str(data.get("path"))
        defaults = TOOL_FIELDS | {"run": "epoch"} if has_epochs else TOOL_FIELDS
        return data | {"fields": defaults | (given or {})}

    @model_validator(mode="before")
    @classmethod
    def _has_its_formats_fields(cls, data: Any) -> Any:
        if not (isinstance(data, dict) and isinstance(given := data.get("fields") or {}, dict)):
            return data
        defaults = dict(LAYOUT_FIELDS.get(str(data.get("format")), {}))
        if not defaults or given.keys() & {"choice", "score", "probability", "probabilities"}:
            return data
        truths = data.get("truth_file")
        if defaults["truth"] == defaults["prediction"] and truths:
            defaults["truth"] = given.get("prediction", defaults["truth"])
        if "unit" in defaults and isinstance(truths, dict):
            data = data | {"truth_file": {"unit": defaults["unit"]} | truths}
        return data | {"fields": defaults | given}

    @model_validator(mode="after")
    def _consistent_folds(self) -> Self:
        in_logs = {FOLD in path for path in as_list(self.path)}
        in_truths = self.truth_file and FOLD in str(self.truth_file.path)
        if len(in_logs) > 1:
            raise ValueError(f"either every path has {FOLD}, or none")
        if any(in_logs) and self.fields.fold:
            raise ValueError(f"give either {FOLD} in `path`, or `fields.fold`")
        if not self.folds and (any(in_logs) or in_truths or self.fields.fold):
            raise ValueError("list the `folds`, as in `folds: 0..4`, so that none can be dropped")
        if in_truths and self.fields.fold and self.truth_file and not self.truth_file.unit:
            raise ValueError("one log can only join each fold's truths by `truth_file.unit`")
        if self.folds and not (any(in_logs) or self.fields.fold):
            raise ValueError(f"`folds` needs {FOLD} in `path`, or `fields.fold`")
        return self

    @model_validator(mode="after")
    def _consistent_files(self) -> Self:
        truths = self.truth_file or TruthFile(path=self.path)
        if sum(map(bool, (self.tool, self.records, self.format))) > 1:
            raise ValueError("give only one of `tool`, `records` and `format`")
        if self.skip and (self.header is not False or self.tool or self.records or self.format):
            raise ValueError("`skip` is for a delimited file with `header: false`")
        if self.copies and (not self.fields.unit or self.fields.run == IN_ORDER):
            raise ValueError(f"`copies` needs `fields.unit`, and no {IN_ORDER}")
        if truths.format and (truths.records or truths.header):
            raise ValueError("`truth_file` takes no `format` beside `records` or a `header`")
        if truths.document and not self.fields.document:
            raise ValueError("`truth_file.document` goes with `fields.document`")
        if truths.beside and (self.truths_format != "lines" or not isinstance(truths.path, str)):
            raise ValueError("`beside` goes with one `path` of `format: lines`")
        if (truths.missing_rows or truths.missing_truths) and not truths.unit:
            raise ValueError("`missing_rows` and `missing_truths` need `truth_file.unit`")
        return self

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for key, tool in TOOL_KEYS.items():
            if getattr(self, key) and self.tool != tool:
                raise ValueError(f"`{key}` goes with `tool: {tool}`")
        if self.extract and not self.fields.choice:
            raise ValueError("`extract` goes with `fields.choice`")
        if len(self.representation) > 1 and not self.fields.representation:
            raise ValueError("several representations need `fields.representation`")
        if self.truth_file and self.truth_file.unit and not self.fields.unit:
            raise ValueError("`truth_file` needs `fields.unit` to join on")
        if self.training_subjects and not (self.fields.subject or self.fields.unit):
            raise ValueError("`training_subjects` needs `fields.subject`")
        if self.positive and not (self.fields.probability or self.fields.logits):
            raise ValueError("`positive` goes with `fields.probability`, or with one logit")
        if both := set(self.codes or ()) & set(self.indexed or ()):
            raise ValueError(f"give either `codes` or `indexed` for the {min(both)}")
        return self

    @model_validator(mode="after")
    def _consistent_runs(self) -> Self:
        truths = as_list(self.truth_file.path) if self.truth_file else []
        in_logs = {RUN in path for path in as_list(self.path)}
        in_truths = {RUN in path for path in truths}
        if len(in_logs) > 1 or len(in_truths) > 1:
            raise ValueError(f"either every path has {RUN}, or none")
        if any(in_logs) and self.fields.run:
            raise ValueError(f"give either {RUN} in `path`, or `fields.run`")
        if not self.runs and (any(in_logs | in_truths) or self.fields.run):
            raise ValueError(
                "list the `runs`, as in `runs: 0..4`, so that none can be dropped unseen"
            )
        if self.runs and not (any(in_logs) or self.fields.run):
            raise ValueError(f"`runs` needs {RUN} in `path`, or `fields.run`")
        has_whole_rows = self.fields.unit and not (self.fields.document or self.excluded_runs)
        if self.fields.run == IN_ORDER and not has_whole_rows:
            raise ValueError(f"{IN_ORDER} needs `unit`, and no `document` or `excluded_runs`")
        if self.excluded_runs and not self.runs:
            raise ValueError("`excluded_runs` goes with `runs`")
        if both := {*self.run_names} & {*(self.excluded_runs or ())}:
            raise ValueError(f"the run {min(both)} is under both `runs` and `excluded_runs`")
        return self

    @property
    def representations(self) -> list[str]:
        return self.representation

    @property
    def run_names(self) -> list[str]:
        return self.runs or []

    @property
    def fold_numbers(self) -> dict[str, int]:
        return fold_numbers(self.folds or [])

    @property
    def has_weights(self) -> bool:
        return bool(self.fields.sample_weight)

    @property
    def truths_format(self) -> Layout | None:
        if not (truths := self.truth_file) or truths.records or truths.header:
            return None
        telling = (end for end in registered("formats") if not end.startswith((".txt", ".tsv")))
        is_named = as_list(truths.path)[0].lower().endswith(tuple(telling))
        return truths.format or (None if is_named else self.format)

    @property
    def vectors(self) -> Vectors:
        if self.fields.probabilities or self.fields.logits or self.fields.probability:
            return "full"
        return "top" if self.fields.confidence else "none"

    @property
    def id_fields(self) -> list[str]:
        return [name for name in (self.fields.unit, self.fields.subject) if name]

    @property
    def has_subjects(self) -> bool:
        return bool(self.fields.subject)

    @property
    def is_tracked(self) -> bool:
        return bool(self.tracked)

    @property
    def makers(self) -> list[str]:
        return self.made_by or []

    @property
    def answer_terms(self) -> dict[str, Any]:
        terms = super().answer_terms | {"fields": self.fields.resolved("attributes")}
        if self.fields.run and self.excluded_runs:
            terms["excluded_runs"] = sorted(self.excluded_runs)
        return terms

    def attributes_on(self, dataset: str) -> list[str]:
        given = self.fields.attributes or []
        return given.get(dataset, []) if isinstance(given, dict) else given

    def files(self, paths: str | list[str], dataset: str) -> list[LogFile]:
        paths = for_dataset(paths, dataset)
        runs = self.each_run if RUN in paths[0] else [None]
        folds: list[str | None] = [*self.fold_numbers] if FOLD in paths[0] else [None]
        return [
            LogFile(path.replace(RUN, run or "").replace(FOLD, fold or ""), run, fold)
            for run, fold, path in product(runs, folds, paths)
        ]

    @property
    def has_parts(self) -> bool:
        """Whether one run's rows are in several files."""
        return len(as_list(self.path)) > 1 or FOLD in as_list(self.path)[0]

    def logs(self, dataset: str) -> list[str]:
        return [file.path for file in self.files(self.path, dataset)]

    @property
    def has_units(self) -> bool:
        return bool(self.fields.unit)

    def where_on(self, dataset: str) -> dict[str, list[str]]:
        return {name: for_dataset(values, dataset) for name, values in (self.where or {}).items()}

    def recipe(self, setting: Setting) -> Recipe:
        truths = self.files(self.truth_file.path, setting.name) if self.truth_file else []
        beside = for_dataset(self.truth_file.beside or [], setting.name) if self.truth_file else []
        inputs = (*self.logs(setting.name), *(file.path for file in truths), *beside)
        # The task says how a prediction is read. Labels are in every fingerprint already.
        terms: tuple[object, ...] = (setting.dataset.task_name,) if self.fields.prediction else ()
        if self.fields.prediction and self.as_written:  # it lifts checks that only an import makes
            terms += ("as_written",)
        if setting.dataset.grades != (0, 1):
            terms += (setting.dataset.grades,)
        return Recipe(("decisions",), terms, inputs=inputs, sealed=("decisions",))

    def problem_in(self, setting: Setting) -> str | None:
        labels, fields = setting.dataset.labels, self.fields
        by_rows = self.where_on("") != (self.where or {})
        by_files = all(DATASET in path for path in as_list(self.path))
        if not (setting.only_dataset or by_rows or by_files):
            return (
                f"a log belongs to one dataset; name it with `dataset`, or put {DATASET} in `path`"
            )
        if problem := self._task_problem(setting.name, setting.dataset.task_name):
            return problem
        if fields.probability and len(labels) != 2:
            return "`fields.probability` needs a dataset with two labels"
        columns = fields.probabilities or fields.logits
        if isinstance(columns, list) and len(columns) != len(labels):
            return f"it lists {len(columns)} columns for the {len(labels)} labels of {setting.name}"
        meant = [label for codes in (self.codes or {}).values() for label in codes.values()]
        for label in *(meant if setting.dataset.choices else ()), self.positive:
            if label and label not in labels:
                return f"{setting.name} has no label {label!r}; {suggest(label, labels)}"
        return None

    def _task_problem(self, dataset: str, task_name: str) -> str | None:
        task, given = task_named(task_name), set(self.fields.resolved())
        needed = set(task.fields) - {"choice"}  # which may be the argmax
        # A tool's own grade may stand beside a choice.
        stray = {"truth", "choice", "prediction"} & given - set(task.fields)
        if needed <= given and not stray:
            return self._form_problem(task)
        wanted = " and ".join(f"`{name}`" for name in task.fields)
        problem = f"the task of {dataset!r} is {task_name}, so its logs give {wanted}"
        if stray:
            return f"{problem}, and no `{max(stray)}`"
        if fitting := [name for name in built_in("tasks") if {*task_named(name).fields} <= given]:
            return f"{problem}. For these fields, give it `task: {' or '.join(fitting)}`"
        return problem

    def _form_problem(self, task: Task) -> str | None:
        """Keys that only suit a field with more in it than one label or number."""
        structures = {
            name: kind for name, kind in task.fields.items() if isinstance(kind, Structure)
        }
        for name in {"truth", "prediction"} - structures.keys():
            if isinstance(getattr(self.fields, name), list):
                return f"`fields.{name}` is one field for this task"
        for name in "document", "tokens":
            if getattr(self.fields, name) and not structures:
                return f"this task has no use for `fields.{name}`"
        if self.fields.prediction and (self.codes or self.indexed) and not task.labels_in:
            return "`codes` and `indexed` are for labels, and this task has none"
        is_empty = self.truth_file and self.truth_file.missing_truths == "empty"
        if is_empty and getattr(structures.get("truth"), "empty", None) is None:
            return "`missing_truths: empty` is for a task whose truth may be empty"
        return None

    def parameter_problems(self, labels: list[str]) -> Iterator[tuple[str, str]]:
        if self.extract and (problem := pattern_problem(self.extract)):
            yield "extract", problem

    @property
    def may_be_misread(self) -> bool:
        """A tool's log is held to the tool's own grades, and a grade has no codes."""
        has_codes = self.fields.truth and not self.fields.prediction
        return bool(has_codes) and not (self.as_written or self.tool)

    @property
    def is_graded_elsewhere(self) -> bool:
        recomputed = self.fields.truth or (self.tool and self.fields.score == "recomputed")
        return bool(self.fields.score) and not recomputed

    def ignored_terms(self) -> Iterator[tuple[str, str]]:
        fields = self.fields
        files = {*as_list(self.truth_file.path if self.truth_file else self.path)}
        answer = "choice" if fields.choice else "prediction"
        same = fields.truth and folded(str(fields.truth)) == folded(str(getattr(fields, answer)))
        if same and files & {*as_list(self.path)}:
            yield "fields", f"`truth` and `{answer}` are the same field"
        if fields.document and folded(str(fields.prediction)) == "rank":
            yield "fields", "a `prediction` is higher for a better document, and a rank is lower"
        for key in "codes", "indexed":
            for role in getattr(self, key) or ():
                if not getattr(fields, role):
                    yield key, f"it has no `fields.{role}` for this to apply to"
        is_read = fields.truth or fields.subject or fields.attributes or fields.sample_weight
        if self.truth_file and not (is_read or self.truth_file.missing_rows):
            yield "truth_file", "no field is read from it"
        [first, *others] = self.training_subjects or [""]
        if not others and re.search("[,;]", first):
            yield "training_subjects", f"{first!r} is one id. For several, write [{first}]"
        if isinstance(fields.attributes, dict) and self.dataset:
            for name in fields.attributes:
                if name not in self.dataset:
                    yield "fields", f"`attributes` names {name}, which is not among its datasets"

    def caveats(self) -> Iterator[str]:
        if not self.training_subjects:
            yield (
                "No `training_subjects` are frozen for {}, so nothing shows that the test set was "
                "kept out of training."
            )
        for run, reason in (self.excluded_runs or {}).items():
            yield f"{{}}: the run {run} is in no score: {reason.rstrip('.')}."
        if self.is_graded_elsewhere:
            yield f"{{}}: graded by {self.tool or 'another tool'}. No grade was recomputed."
        if self.as_written:
            copies = ", or copied runs," if self.runs else ""
            yield f"{{}}: taken `as_written`, so swapped codes or columns{copies} would go unseen."
