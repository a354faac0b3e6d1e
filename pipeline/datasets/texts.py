"""The text that asked models are shown: the inputs of a table's units, and solved examples."""

from collections import defaultdict

import pyarrow as pa

from studylock.pipeline.datasets.kinds import TableDataset
from studylock.pipeline.datasets.population import Population
from studylock.pipeline.datasets.reading import Whereabouts
from studylock.pipeline.datasets.table_files import table_file
from studylock.pipeline.files.rows import Rows
from studylock.specs.datasets import folded
from studylock.specs.errors import InputError
from studylock.specs.templates import Template
from studylock.warehouse.scratch import scratch_database
from studylock.warehouse.tables import TABLES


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
    dataset: TableDataset, template: Template, population: Population, where: Whereabouts
) -> pa.Table:
    """The labels take turns. A table that is split by `test_rows` can give its other rows."""
    assert template.examples
    path, wanted, names = template.examples.path, template.examples.per_label, template.names
    tested = (dataset.split.test_rows or {}) if path == dataset.path else {}
    with table_file(dataset, path, where) as file, scratch_database() as (db, _):
        rows = Rows(db, "examples", [file], [dataset.fields.truth, *names, *tested])
        truth = rows.truth(dataset.fields.truth, {label: label for label in dataset.labels})
        cells = ", ".join(f"coalesce({rows.field(name).text}, '')" for name in names)
        found = rows.all(
            f"rowid, {truth}, [{cells}]",
            f"{f'WHERE NOT {rows.among(tested)}' * bool(tested)} "
            f"QUALIFY row_number() OVER (PARTITION BY {truth} ORDER BY rowid) <= {wanted} "
            "ORDER BY rowid",
        )
        units, by_label = _tested_texts(population, template), defaultdict(list)
        for at, label, values in found:
            text = template.filled(dict(zip(names, values, strict=True)))
            if folded(text) in units:
                raise InputError(
                    f"{rows.locate(at)}: this example is also a test unit, so its answer would "
                    "be given away. Take it out of the examples."
                )
            by_label[label].append(text)
    for label in (each for each in dataset.labels if len(by_label[each]) < wanted):
        raise InputError(
            f"{path} has {len(by_label[label])} examples of {label!r}, and {wanted} are needed."
        )
    turns = [(by_label[label][turn], label) for turn in range(wanted) for label in dataset.labels]
    return TABLES["examples"].of_rows(
        [{"position": at, "text": text, "truth": label} for at, (text, label) in enumerate(turns)]
    )


def _tested_texts(population: Population, template: Template) -> set[str]:
    held_out, inputs = population.held_out, population.inputs
    return {
        folded(template.filled({name: inputs[name][at] for name in template.names}))
        for at in range(len(population.units))
        if held_out is None or held_out[at]
    }
