"""The text that asked models are shown: the inputs of a table's units, and solved examples."""

from collections import defaultdict

import pyarrow as pa

from studylock.pipeline.datasets.kinds import TableDataset
from studylock.pipeline.datasets.population import Population
from studylock.pipeline.datasets.reading import DataLocation
from studylock.pipeline.datasets.table_files import table_file
from studylock.pipeline.datasets.table_reader import stored_truth
from studylock.pipeline.files.rows import Rows
from studylock.specs.datasets import folded
from studylock.specs.errors import InputError
from studylock.specs.templates import Template
from studylock.warehouse.scratch import scratch_database
from studylock.warehouse.tables import TABLES

Example = dict[str, str]


def inputs_table(population: Population, asked: set[str]) -> pa.Table:
    return TABLES["inputs"].of_rows(
        [
            {"unit": unit, "input": name, "value": value}
            for name, values in population.inputs.items()
            for unit, value in zip(population.units, values, strict=True)
            if unit in asked
        ]
    )


def examples_table(
    dataset: TableDataset, template: Template, population: Population, location: DataLocation
) -> pa.Table:
    """Any labels take turns. The examples may be training rows of a table with `test_rows`."""
    assert template.examples
    path, names = template.examples.path, template.names
    wanted = template.examples.per_label or template.examples.count or 0
    references_in = dataset.definition.references_in
    tested = (dataset.split.test_rows or {}) if path == dataset.path else {}
    with table_file(dataset, path, location) as file, scratch_database() as (db, _):
        rows = Rows(db, "examples", [file], [*dataset.truth_columns, *names, *tested])
        truth = stored_truth(rows, dataset)
        group = "" if references_in else f"PARTITION BY {truth}"
        cells = ", ".join(f"coalesce({rows.field(name).text}, '')" for name in names)
        untested = f"WHERE NOT {rows.among(tested)}" if tested else ""
        examples = rows.all(
            f"rowid, {truth}, [{cells}]",
            f"{untested} "
            f"QUALIFY row_number() OVER ({group} ORDER BY rowid) <= {wanted} "
            "ORDER BY rowid",
        )
        test_texts, solved = _tested_texts(population, template), []
        for rowid, answer, values in examples:
            text = template.filled(dict(zip(names, values, strict=True)))
            if folded(text) in test_texts:
                raise InputError(
                    f"{rows.locate(rowid)}: this example is also a test unit, so its answer would "
                    "be given away. Take it out of the examples."
                )
            solved.append(
                {"text": text, "truth": references_in(answer)[0] if references_in else answer}
            )
    if not references_in:
        solved = _alternating(solved, dataset.labels, wanted, path)
    elif len(solved) < wanted:
        raise InputError(
            f"{path} has {len(solved)} examples, and {wanted} are needed. "
            "Add rows, or lower `count`."
        )
    return TABLES["examples"].of_rows(
        [{"position": position, **example} for position, example in enumerate(solved)]
    )


def _alternating(solved: list[Example], labels: list[str], wanted: int, path: str) -> list[Example]:
    by_label = defaultdict(list)
    for example in solved:
        by_label[example["truth"]].append(example)
    for label in labels:
        if (count := len(by_label[label])) < wanted:
            raise InputError(
                f"{path} has {count} examples of {label!r}, and {wanted} are needed. "
                "Add rows, or lower `per_label`."
            )
    return [by_label[label][turn] for turn in range(wanted) for label in labels]


def _tested_texts(population: Population, template: Template) -> set[str]:
    held_out, inputs = population.held_out, population.inputs
    return {
        folded(template.filled({name: inputs[name][index] for name in template.names}))
        for index in range(len(population.units))
        if held_out is None or held_out[index]
    }
