"""Reading a `table` dataset: a user's own features."""

import hashlib
import re
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from studylock.pipeline.datasets.kinds import TableDataset
from studylock.pipeline.datasets.population import Population
from studylock.pipeline.datasets.reading import DataLocation
from studylock.pipeline.datasets.table_files import table_file
from studylock.pipeline.files.attributes import one_spelling
from studylock.pipeline.files.fields import Field
from studylock.pipeline.files.rows import Rows
from studylock.pipeline.files.stored import truth_sql
from studylock.specs.datasets import folded, normal
from studylock.specs.errors import InputError, Unaccounted
from studylock.specs.tasks import Labelled
from studylock.warehouse.scratch import scratch_database


def read(dataset: TableDataset, location: DataLocation) -> Population:
    fields, test_rows = dataset.fields, dataset.split.test_rows or {}
    jobs = *dataset.truth_columns, fields.unit, fields.subject, *test_rows
    reserved = [name for name in jobs if name]
    with table_file(dataset, dataset.path, location) as path, scratch_database() as (db, _):
        rows = Rows(db, "features", [path], [*reserved, *dataset.input_fields])
        inputs = {name: _input_texts(rows, name, dataset) for name in dataset.input_fields}
        if not fields.features:
            reserved += dataset.attributes
        patterns = (fields.features or ["*"]) if dataset.has_features else []
        features = _select_features(rows, patterns, [rows.field(name) for name in reserved])
        numbers = {feature: _feature_values(rows, feature) for feature in features}
        counters = []
        if features and not fields.features:
            counters = [field for field in features if _is_row_counter(field.name, numbers[field])]
            features = [field for field in features if field not in counters]
            if not features:
                raise InputError(f"{rows.path} has only row counters. Name its `features`.")
        row_number = "(row_number() OVER (ORDER BY rowid))::TEXT"
        units, subjects, truths, tested, *attributes = rows.arrays(
            rows.unique(fields.unit) if fields.unit else row_number,
            rows.subject(fields.subject) if fields.subject else "NULL",
            stored_truth(rows, dataset),
            rows.among(test_rows),
            *(rows.field(name).text for name in dataset.attributes),
        )
    if references_in := dataset.definition.references_in:
        _require_no_references(rows, inputs, list(map(references_in, truths.to_pylist())))
    named = {normal(name) for name in fields.features or ()}
    label_codes = truths.combine_chunks().dictionary_encode().indices.to_numpy()
    true_numbers = truths.cast("double").to_numpy() if dataset.definition.has_numbers else None
    for feature in features:
        values = numbers[feature]
        if normal(feature.name) not in named and (
            _is_the_label(values, label_codes) or _is_the_number(values, true_numbers)
        ):
            raise Unaccounted(
                f"{rows.path}: the column {feature.name!r} goes with the {_noun(dataset)} one for "
                "one, so it is the truth by another name. List the `fields.features` without it. "
                "If it is a feature all the same, name it there.",
                "no feature may be the truth by another name, unless `features` names it",
            )
    matrix = np.array([numbers[feature] for feature in features], float).reshape(-1, len(units)).T
    matrix = np.ascontiguousarray(np.where(np.isnan(matrix), np.nan, matrix))
    held_out = tested.to_numpy() if test_rows else None
    if held_out is not None and (held_out.all() or not held_out.any()):
        raise InputError(
            f"{rows.path}: `test_rows` must match some rows, but not all of them. "
            "Give it the value that marks the test rows."
        )
    return Population(
        dataset.labels,
        units.to_pylist(),
        subjects.to_pylist() if fields.subject else None,
        truths.to_pylist(),
        [normal(feature.name) for feature in features],
        matrix,
        held_out=held_out,
        inputs=inputs,
        attributes=dict(zip(dataset.attributes, map(one_spelling, attributes), strict=True)),
        cleaning={f"row counter {feature.name} left out": len(units) for feature in counters},
        sources={dataset.path: hashlib.sha256(matrix.astype("<f8").data).hexdigest()},
    )


def stored_truth(rows: Rows, dataset: TableDataset) -> str:
    """SQL for each row's truth, just as a log of the same task stores it."""
    fields, kind = dataset.fields, dataset.definition.fields["truth"]
    if kind == "label":
        return rows.truth(str(fields.truth), {label: label for label in dataset.labels})
    labels = Labelled(dataset.labels, {folded(label): label for label in dataset.labels})
    return truth_sql(rows, fields.truth, kind, labels, bool(fields.unit))


def _noun(dataset: TableDataset) -> str:
    return "labels" if dataset.definition.has_labels else "truths"


def _require_no_references(
    rows: Rows, inputs: dict[str, list[str]], references: list[list[str]]
) -> None:
    """An input may well contain its answer, as a passage does. It may not usually be just that."""
    for name, texts in inputs.items():
        pairs = zip(texts, references, strict=True)
        same = [folded(text) in map(folded, own) for text, own in pairs if text]
        if 2 * sum(same) > len(same):
            raise InputError(
                f"{rows.path}: in most rows the input {name!r} is a reference, so it is the truth "
                "by another name. Take it out of `inputs`."
            )


def _input_texts(rows: Rows, name: str, dataset: TableDataset) -> list[str]:
    text = rows.field(name).text
    seen, truth = f"lower({text})", f"lower({rows.field(dataset.truth_columns[0]).text})"
    counts = (f"count(DISTINCT {sql})" for sql in (seen, truth, f"({seen}, {truth})"))
    [(values, truths, pairs, size, same)] = rows.all(
        f"{', '.join(counts)}, count(*), count(*) FILTER ({seen} = {truth})",
        f"WHERE {text} IS NOT NULL",
    )
    if not size:
        raise InputError(
            f"{rows.path}: the input {name!r} is empty in every row. "
            "Name another column under `inputs`."
        )
    if 2 * same > size or (1 < values == truths == pairs and size >= 3 * values):
        raise InputError(
            f"{rows.path}: the input {name!r} goes with the {_noun(dataset)} one for one, so it "
            "is the truth by another name. Take it out of `inputs`."
        )
    return [cell for (cell,) in rows.all(f"coalesce({text}, '')", "ORDER BY rowid")]


def _feature_values(rows: Rows, field: Field) -> Any:
    try:
        rows.require_usable(field.name)
        return rows.numbers(field, exact=True)
    except InputError as error:
        raise InputError(
            f"{error}. If it is no feature, give it a job under `fields`, such as `unit`, or list "
            "the `fields.features`."
        ) from None


def _is_the_label(values: Any, labels: Any) -> bool:
    known = ~np.isnan(values)
    distinct, codes = np.unique(values[known], return_inverse=True)
    if not 1 < len(distinct) <= min(labels.max() + 1, known.sum() // 3):
        return False
    pairs = np.unique(codes.astype(np.int64) * len(labels) + labels[known])
    return len(pairs) == len(distinct) == len(np.unique(labels[known]))


def _is_the_number(values: Any, truths: Any) -> bool:
    """A logarithm of the truth, or the truth in other units, puts the rows in its very order."""
    if truths is None:
        return False
    known = ~np.isnan(values)
    ranks, true_ranks = (
        np.unique(side[known], return_inverse=True)[1] for side in (values, truths)
    )
    top = true_ranks.max(initial=0)
    is_same = top > 0 and (values[known] == truths[known]).all()
    in_order = (ranks == true_ranks).all() or (ranks == top - true_ranks).all()
    return bool(is_same or (in_order and top >= 9))  # a few values may be in order by chance


def _is_row_counter(name: str, values: Any) -> bool:
    """In a table that was once sorted by class, a row counter gives the label away."""
    if not np.isfinite(values).all():
        return False
    steps, span = np.diff(values), np.ptp(values) + 1
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())
    named = {"id", "idx", "index", "row", "rowid", "key", "serial"} & set(words)
    in_order = len(values) >= 10 and ((steps > 0).all() or (steps < 0).all())
    distinct = len(np.unique(values)) == len(values) and not (values % 1).any()
    return bool(distinct and (named or in_order or span <= 1.25 * len(values)))


def _select_features(rows: Rows, patterns: list[str], taken: list[Field]) -> list[Field]:
    chosen: dict[Field, None] = {}
    for pattern in patterns:
        if "*" in pattern:
            # A nameless column is a saved index, and in a sorted table that gives away the label.
            matches = [
                field
                for name, field in rows.columns
                if fnmatchcase(normal(name), normal(pattern))
                and field not in taken
                and name not in rows.unnamed
                and not normal(name or "unnamed:").startswith(("unnamed:", "_index_level_"))
            ]
        else:
            matches = [rows.field(pattern)]
        if not matches or matches[0] in taken:
            raise InputError(
                f"{rows.path}: {pattern!r} names no column that is free to be a feature. "
                "Fix it, or take it out of `features`."
            )
        chosen |= dict.fromkeys(matches)
    return list(chosen)
