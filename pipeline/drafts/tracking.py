"""`init --tracked`: a draft's logs made tracked, with rules that stop a worse version."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil, inf

from studylock.pipeline.drafts.columns import Ask
from studylock.pipeline.drafts.draft import Draft
from studylock.pipeline.drafts.entries import Terms
from studylock.specs.tasks import task_named

OVERALL, OF_A_LABEL = 0.01, 0.1
"""How far a score may fall behind the previous version. Behind the best, it is twice that."""
TOO_FAR = {"previous": ("worse", 1), "best": ("decline", 2)}
OUTSIDE = "`made_by` leads outside the study, so each command needs --root, as in `--root .`"
UNTIED = (
    "the log has no `made_by`, so a pull request could change the model and keep the old log. "
    "List its code and weights there"
)


def tracked(draft: Draft, made_by: Sequence[str], is_tracked: bool) -> Draft:
    added = {"tracked": is_tracked and "true", "made_by": list(made_by)}
    if any(pattern.startswith("../") for pattern in made_by):
        draft = replace(draft, remarks=[*draft.remarks, OUTSIDE])
    terms = draft.terms | {
        "models": {name: model | added for name, model in draft.terms["models"].items()}
    }
    if not is_tracked:
        return replace(draft, terms=terms)
    datasets, rules = terms["datasets"], {}
    for name, dataset in datasets.items():
        for rule, keys in _rules(dataset):
            rules[f"{rule}-on-{name}" if len(datasets) > 1 else rule] = keys | {
                "dataset": len(datasets) > 1 and name
            }
    remarks = [*draft.remarks, *[UNTIED] * (not made_by)]
    return replace(draft, terms=terms | {"rules": rules}, remarks=remarks)


def _rules(dataset: Terms) -> Iterator[tuple[str, Terms]]:
    name = dataset.get("task") or "classification"
    if not isinstance(name, str):  # the draft asks which task it is
        yield (
            "no-worse",
            {
                "kind": "threshold",
                "metric": Ask("its main metric"),
                "minus": {"version": "previous"},
                "at_least": Ask("such as -0.01; where lower is better, use `at_most`"),
            },
        )
        return
    task = task_named(name)
    main = "mean_score" if name == "graded" else "chrf" if name == "text" else task.headline[0]
    metric = task.metrics[main]
    # Where one unit is over a point, one unit may still change.
    step = max(OVERALL, ceil(1000 / (dataset["expected_units"] or 1000)) / 1000)
    scale = dataset.get("scale") or metric.limits
    span = inf if isinstance(scale, Ask) else float(scale[1]) - float(scale[0])
    span, is_relative = (1, "true") if span == inf else (span, None)
    for version, (word, times) in TOO_FAR.items():
        rule, fall = (
            {"kind": "threshold", "metric": main, "minus": {"version": version}},
            times * step * span,
        )
        limit = {"at_most": f"{fall:g}"} if metric.better == "lower" else {"at_least": f"{-fall:g}"}
        yield f"no-{word}", rule | {"relative": is_relative} | limit
        if "recall" in task.metrics and task.metrics["recall"].labels:
            by_label = {"metric": "recall", "by": "label", "at_least": f"{-times * OF_A_LABEL:g}"}
            yield f"no-label-{word}", rule | by_label
