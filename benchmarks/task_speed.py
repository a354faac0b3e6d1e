"""`run` and `audit` for each task, at a usual size and at ten times that, beside its libraries."""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np
from timing import PYTHON, STUDYLOCK, process

HERE = Path(__file__).parent
USUAL = {
    "regression": (20_000, {}),
    "graded": (5_000, {"scale": [1, 10]}),
    "multi_label": (5_000, {"labels": list("abcdef")}),
    "spans": (3_500, {}),
    "text": (2_000, {}),
    "ranking": (5_000, {}),
}
"""Each task's units, and its dataset's keys."""


def write_study(task, units, folder):
    import task_coverage as simulations

    from studylock.specs.tasks import Structure, task_named

    simulate = {
        "regression": partial(simulations.regression, np.random.Generator.normal),
        "graded": simulations.judged,
        "multi_label": simulations.sets,
        "spans": simulations.entities,
        "text": partial(simulations.texts, (), 18, (3, 5)),
        "ranking": simulations.queries,
    }[task]
    sample, _ = simulate(np.random.default_rng(0), units)
    columns = {"unit": range(units)}
    for name, kind in task_named(task).fields.items():
        load = kind.load if isinstance(kind, Structure) else float
        columns[name] = map(load, getattr(sample, name))
    folder.mkdir()
    with (folder / "log.jsonl").open("w") as log:
        for cells in zip(*columns.values(), strict=True):
            print(json.dumps(dict(zip(columns, cells, strict=True))), file=log)
    model = {"kind": "log", "path": "log.jsonl", "fields": {name: name for name in columns}}
    protocol = {"format": 1, "title": "Simulated", "models": {"model": model}}
    protocol["datasets"] = {"simulated": {"task": task, **USUAL[task][1]}}
    (folder / "protocol.yaml").write_text(json.dumps(protocol))


def measure(task, usual):
    results = []
    for units in usual, 10 * usual:
        folder = f"{task}-{units}"
        # A child's peak memory starts from its parent's, so the simulation gets its own process.
        process(PYTHON, __file__, task, str(units), folder)
        process(*STUDYLOCK, "freeze", folder)
        commands = {
            "run": [*STUDYLOCK, "run", folder],
            "audit": [*STUDYLOCK, "audit", folder],
            "libraries": [PYTHON, HERE / "plain_scores.py", task, f"{folder}/log.jsonl"],
        }
        results.append({name: process(*command) for name, command in commands.items()})
        costs = (
            f"{name} {time:.1f} s in {peak:.2f} GB" for name, (time, peak) in results[-1].items()
        )
        print(f"{task}, {units:,} units: {', '.join(costs)}", flush=True)
    for name in "run", "audit":
        time, peak = np.divide(results[1][name], results[0][name])
        print(f"{task}, tenfold {name}: {time:.1f} times as long, {peak:.1f} times the memory")


if __name__ == "__main__":
    write_study(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
