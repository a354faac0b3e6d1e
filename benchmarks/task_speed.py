"""Every command and both Python calls, for each task, at a usual size and at ten times that."""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np
from timing import PYTHON, STUDYLOCK, call, process

import studylock

HERE = Path(__file__).parent
USUAL = {
    "classification": (20_000, "accuracy", {"labels": list("abcdefghij")}),
    "regression": (20_000, "rmse", {}),
    "graded": (5_000, "mean_score", {"scale": [1, 10]}),
    "multi_label": (5_000, "micro_f1", {"labels": list("abcdef")}),
    "spans": (3_500, "micro_f1", {}),
    "text": (2_000, "bleu", {}),
    "ranking": (5_000, "ndcg", {}),
}
"""Each task's units, the metric that its paper prints, and its dataset's keys."""


def simulated_columns(task, units):
    import task_coverage as simulations

    from studylock.specs.tasks import Structure, task_named

    random = np.random.default_rng(1)
    if task == "classification":
        truth, guess = random.choice(USUAL[task][2]["labels"], (2, units))
        return {"truth": truth, "choice": np.where(random.random(units) < 0.8, truth, guess)}
    simulate = {
        "regression": partial(simulations.regression, np.random.Generator.normal),
        "graded": simulations.judged,
        "multi_label": simulations.sets,
        "spans": simulations.entities,
        "text": partial(simulations.texts, (), 18, (3, 5)),
        "ranking": simulations.queries,
    }[task]
    sample, _ = simulate(random, units)
    return {
        name: map(kind.load if isinstance(kind, Structure) else float, getattr(sample, name))
        for name, kind in task_named(task).fields.items()
    }


def write_study(task, units, folder):
    columns = {"unit": range(int(units)), **simulated_columns(task, int(units))}
    Path(folder).mkdir()
    with Path(folder, "net.jsonl").open("w") as log:
        for cells in zip(*columns.values(), strict=True):
            print(json.dumps(dict(zip(columns, cells, strict=True))), file=log)
    model = {"kind": "log", "path": "net.jsonl", "fields": {name: name for name in columns}}
    protocol = {"format": 1, "title": "Simulated", "models": {"net": model}}
    protocol["datasets"] = {"simulated": {"task": task, **USUAL[task][2]}}
    Path(folder, "protocol.yaml").write_text(json.dumps(protocol))


def settings_of(task):
    return {key: ",".join(map(str, values)) for key, values in USUAL[task][2].items()}


def time_calls(task, folder):
    """The second call of each, since the first loads its modules."""
    rows = list(map(json.loads, Path(folder, "net.jsonl").read_text().splitlines()))
    truth = [row["truth"] for row in rows] if "truth" in rows[0] else None
    answers = [[*row.values()][-1] for row in rows]
    files = f"{folder}/paper.md", f"{folder}/net.jsonl"
    calls = {
        "evaluate()": partial(studylock.evaluate, truth, answers, task=task, **USUAL[task][2]),
        "check()": partial(studylock.check, *files, task=task, settings=settings_of(task)),
    }
    seconds = {name: [call(function)[0] for _ in range(2)][1] for name, function in calls.items()}
    Path(folder, "calls.json").write_text(json.dumps(seconds))


def measure(task, units, is_drilled):
    """By command, its seconds and its peak gigabytes."""
    folder, metric, costs = f"{task}-{units}", USUAL[task][1], {}
    log, paper, protocol = (
        f"{folder}/{name}" for name in ("net.jsonl", "paper.md", "protocol.yaml")
    )

    def timed(command, *arguments):
        costs[command] = process(*STUDYLOCK, command, *arguments)

    # A child's peak memory starts from its parent's, so heavy work gets a process of its own.
    process(PYTHON, __file__, "write_study", task, str(units), folder)
    reading = ["--task", task, *(f"--set={key}={text}" for key, text in settings_of(task).items())]
    timed("evaluate", log, *reading)
    timed("init", f"draft-{folder}", "--from-log", log)
    timed("freeze", folder)
    timed("run", folder)
    query = f"SELECT estimate FROM scores WHERE metric = '{metric}'"
    timed("sql", folder, query)
    [(value,)] = studylock.sql(folder, query).rows
    Path(paper).write_text(f"| Model | {metric} |\n|---|---|\n| net | {value:.3f} |\n")
    timed("check", paper, log, *reading)
    timed("bind", folder, paper, "--write")
    timed("audit", folder)
    timed("explain", folder, f"table1.net.{metric}")
    timed("update", folder)
    timed("diff", folder, folder)
    timed("verify", folder)
    if is_drilled:
        timed("drill", folder)
    rules = {"rules": {"few": {"kind": "threshold", "metric": "decisions", "at_most": 1}}}
    Path(protocol).write_text(json.dumps(json.loads(Path(protocol).read_text()) | rules))
    timed("amend", folder, "--reason", "A rule to waive.")
    timed("waive", folder, "few", "--reason", "To time it.")
    process(PYTHON, __file__, "time_calls", task, folder)
    calls = json.loads(Path(folder, "calls.json").read_text())
    costs |= {name: (seconds, None) for name, seconds in calls.items()}
    return costs | {"libraries": process(PYTHON, HERE / "plain_scores.py", task, log)}


def table(tasks):
    """In Markdown, with a column for each task."""
    columns = []
    for task in tasks:
        usual = USUAL[task][0]
        small, large = measure(task, usual, True), measure(task, 10 * usual, False)
        column = {"Units": f"{usual:,} / {10 * usual:,}"}
        for name in small:
            times = (
                f"{size[name][0]:.{1 + (size[name][0] < 0.1)}f}"
                for size in (small, large)
                if name in size
            )
            column[name] = " / ".join(times)
        columns.append(
            column | {"GB of audit": f"{small['audit'][1]:.2f} / {large['audit'][1]:.2f}"}
        )
        print(task, columns[-1], flush=True)
    print(f"| | {' | '.join(tasks)} |\n|---|{'--:|' * len(tasks)}")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(column[name] for column in columns)} |")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
