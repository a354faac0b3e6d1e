"""SQL for a log's probabilities, in whichever form it has them."""

from studylock.pipeline.files import decimal
from studylock.pipeline.files.fields import NUMERIC
from studylock.pipeline.files.rows import NO_NUMBER, Rows
from studylock.pipeline.files.stored import stray_columns
from studylock.pipeline.models.log.kind import LogModel
from studylock.specs.datasets import folded
from studylock.specs.errors import InputError, Unaccounted, suggest
from studylock.warehouse.quoting import literal

NO_VECTOR = "NULL::DOUBLE[]"


def probabilities_sql(log: Rows, model: LogModel, labels: list[str]) -> str:
    """A row's probabilities in label order, as they were logged."""
    fields = model.fields
    if fields.probability:
        p = log.number(log.field(fields.probability))
        # 1 - 0.07 is not the double 0.93, and would fall on the wrong side of a bin's edge.
        # Where the subtraction is exact, as for a float32, rounding would split true ties.
        other = f"CASE WHEN 1 - (1 - {p}) <> {p} THEN round(1 - {p}, 15) ELSE 1 - {p} END"
        return f"[{p}, {other}]" if model.positive == labels[0] else f"[{other}, {p}]"
    return _numbers(log, fields.probabilities, labels) if fields.probabilities else NO_VECTOR


def logits_sql(log: Rows, model: LogModel, labels: list[str]) -> str:
    if not (name := model.fields.logits):
        return NO_VECTOR
    if isinstance(name, str) and len(labels) == 2 and _is_one_number(log, name):
        logit = log.number(log.field(name))  # whose sigmoid is the positive label's probability
        if not model.as_written:
            _require_no_probability(log, name, logit)
        pair = f"[{logit}, 0]" if model.positive == labels[0] else f"[0, {logit}]"
        logits = f"CASE WHEN {logit} NOTNULL THEN {pair} END"
    else:
        _require_every_logit(log, name, labels, model.fields.names)
        logits = _numbers(log, name, labels)
    [(are_shares, sizes)] = log.all(
        f"bool_and(list_min({logits}) >= 0 AND abs(list_sum({logits}) - 1) < 0.01), "
        f"list(DISTINCT len({logits})) FILTER (len({logits}) > 0)"
    )
    if sizes and len(sizes) == 1 and sizes != [len(labels)]:
        raise InputError(
            f"{log.path} has {sizes[0]} logits in each row, for {len(labels)} labels. "
            "List `labels` with one for each."
        )
    if are_shares:
        raise InputError(
            f"{log.path}: its `logits` are never negative and sum to 1. Name them `probabilities`."
        )
    return logits


def _require_no_probability(log: Rows, name: str, value: str) -> None:
    """A logit is on both sides of 0, or for a rare label, well below it."""
    [(size, low, high, just_below)] = log.all(
        f"count({value}), min({value}), max({value}), count_if({value} > -0.1)"
    )
    if size >= 10 and low < high and low >= 0 and high <= 1:
        problem = "lies between 0 and 1, as a probability does. Name it `probability`"
    elif size >= 20 and 0 <= low < high:
        problem = "is never negative, as a percentage or a loss is. Save the probability"
    elif size and low < high <= 0 and just_below >= max(5, size / 20):
        problem = "comes up to 0 and never passes it, as a log-probability does. Save its exp"
    else:
        return
    raise Unaccounted(
        f"{log.path}: {name!r} {problem}. If it is a logit, add `as_written: true`.",
        "one column of `logits` must not be a probability, or its logarithm",
    )


def _require_every_logit(
    log: Rows, given: str | list[str], labels: list[str], taken: list[str]
) -> None:
    """A softmax sums to 1 without one, so no later check would miss it."""
    if isinstance(given, list) or given == "{label}":
        return
    holder = given.removesuffix(".{label}")
    given = holder if log.has(holder) else given
    if "{label}" in given:
        strays = stray_columns(log, given, labels, taken)
    else:
        keys = set(map(folded, labels))
        strays = [key for key, _ in log.members(log.field(given)) if folded(key) not in keys]
    if strays:
        raise Unaccounted(
            f"{log.path} has the logit {strays[0]!r:.80}, which is no label's. If it is not one "
            "of this model's, list the fields that are as `logits`. If it is, add it to `labels`.",
            "each logit must belong to a label",
        )


def _is_one_number(log: Rows, name: str) -> bool:
    if "{label}" in name:
        return False
    nested = f"json_type({log.field(name).json}) IN ('OBJECT', 'ARRAY')"
    return not log.all("1", f"WHERE {nested} LIMIT 1")


def softmax_sql(logits: str) -> str:
    # A list of one binds each step, so that it is worked out once for a row.
    powers = "[exp(x - top) FOR x IN xs]"
    shares = f"[[[p / whole FOR p IN ps] FOR whole IN [list_sum(ps)]][1] FOR ps IN [{powers}]][1]"
    return f"[[{shares} FOR top IN [list_max(xs)]][1] FOR xs IN [{logits}]][1]"


def _numbers(log: Rows, given: str | list[str], labels: list[str]) -> str:
    if isinstance(given, str) and "{label}" in given:
        given = [given.replace("{label}", label) for label in labels]
    if isinstance(given, list):
        return log.vector(given)

    field = log.field(given)
    if NUMERIC.fullmatch(field.type.partition("[")[0]) and "[" in field.type:
        return f"{decimal(field.sql, field.type)}::DOUBLE[]"
    shape = f"coalesce(json_type({field.json}), '')"
    problem = f"{field.name!r} should be a JSON mapping or list of probabilities, found {{}}"
    filled = f"lower({field.text}) NOT IN {NO_NUMBER}"
    log.refuse(f"{filled} AND {shape} NOT IN ('OBJECT', 'ARRAY')", field.text, problem)
    cut = f"{field.name!r} was cut short when it was printed: {{}}. Save all of its numbers"
    log.refuse(f"{shape} = 'ARRAY' AND contains({field.text}, '...')", field.text, cut)
    members = log.members(field)
    if not members:
        return f"TRY_CAST({field.json} AS DOUBLE[])"
    keys = {folded(label): list[str]() for label in labels}
    strays = [key for key, _ in members if folded(key) not in keys]
    for key, _ in members:
        keys.get(folded(key), []).append(key)
    if strays and not all(keys.values()):
        raise InputError(
            f"{log.path}: {field.name!r} has the label {strays[0]!r}; {suggest(strays[0], labels)}"
        )
    values = [
        f"coalesce({', '.join([*(log.number(field.member(key)) for key in spellings), 'NULL'])})"
        for spellings in keys.values()
    ]
    # A stray or repeated key lengthens the vector, which makes it invalid.
    known = ", ".join(literal(key) for key, _ in members if key not in strays)
    present = f"json_keys({field.json})"
    extra = f"len({present}) > least(len(list_intersect({present}, [{known}])), {len(labels)})"
    return f"[{', '.join(values)}]::DOUBLE[] || CASE WHEN {extra} THEN ['NaN'::DOUBLE] ELSE [] END"
