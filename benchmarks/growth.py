"""Simulated studies at a usual size and at ten times that, in each direction that studies grow."""

import json
import re
import shutil
import subprocess
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
from timing import STUDYLOCK, imports, process, report

FIELDS = {"unit": "id", "truth": "truth", "choice": "choice"}


def log(units, seed=0):
    random = np.random.default_rng(seed)
    truth = np.arange(units) % 3
    choice = (truth + (random.random(units) < 0.2)) % 3
    return pd.DataFrame({"id": range(units), "truth": truth, "choice": choice})


def study(name, files, models=None, **terms):
    """Written, and frozen."""
    shutil.rmtree(name, ignore_errors=True)
    Path(name).mkdir()
    for path, frame in files.items():
        frame.to_csv(Path(name, path), index=False)
    models = models or {"m": {"kind": "log", "path": "log.csv", "fields": FIELDS}}
    protocol = {"format": 1, "title": "Simulated", "datasets": {"d": {"labels": [0, 1, 2]}}}
    Path(name, "protocol.yaml").write_text(json.dumps(protocol | {"models": models} | terms))
    process(*STUDYLOCK, "freeze", name)
    return name


def seconds(name, *commands):
    return sum(process(*STUDYLOCK, each, name)[0] for each in commands)


def tenfold(what, size):
    """Makes a part of the benchmark out of a function from a size to seconds."""

    def part_of(timed):
        def part():
            small = timed(size)
            report(f"{what}: {10 * size:,} beside {size:,}", timed(10 * size), small)

        part.__name__ = timed.__name__
        return part

    return part_of


def wide(units, columns):
    values = np.random.default_rng(0).normal(size=(units, columns)).round(4)
    return pd.concat([log(units), pd.DataFrame(values).add_prefix("x")], axis=1)


@tenfold("run on features", 200)
def features(size):
    table = {"kind": "table", "path": "t.csv", "labels": [0, 1, 2]}
    table |= {
        "fields": {"unit": "id", "truth": "truth"},
        "split": {"rule": "stratified_k_fold", "folds": 2},
    }
    models = {"m": {"kind": "sklearn", "estimator": "GaussianNB"}}
    files = {"t.csv": wide(300, size).drop(columns="choice")}
    return seconds(study("features", files, models, datasets={"d": table}), "run")


@tenfold("audit of claims on one quantity", 300)
def claims(size):
    name = study("claims", {"log.csv": (rows := log(1000))})
    printed = f"{(rows.truth == rows.choice).mean():.3f}"
    listed = (
        f"  - {{id: c{each}, metric: accuracy, printed: {printed}}}\n" for each in range(size)
    )
    Path(name, "claims.yaml").write_text("claims:\n" + "".join(listed))
    seconds(name, "run")
    return seconds(name, "audit")


def wide_drafts():
    """5,000 columns, 5,000 labels, and a column of probabilities for each of those."""
    random, names = np.random.default_rng(0), np.char.add("c", np.arange(5000).astype(str))
    truth, guess = random.integers(0, 5000, (2, 20_000))
    choice = np.where(random.random(20_000) < 0.8, truth, guess)
    labels = pd.DataFrame({"id": range(20_000), "gold": names[truth], "pred": names[choice]})
    vectors = 0.3 * random.dirichlet(np.ones(5000), 300) + 0.7 * np.eye(5000)[choice[:300]]
    probabilities = pd.DataFrame(vectors.round(8), columns=names).add_prefix("p_")
    logs = {"small": log(300), "columns": wide(300, 5000), "labels": labels}
    logs["probabilities"] = pd.concat([labels[:300], probabilities], axis=1)
    times = {}
    for name, rows in logs.items():
        rows.to_csv(f"{name}.csv", index=False)
        tries = (process(*STUDYLOCK, "init", f"{name}{n}", f"--from-log={name}.csv") for n in "012")
        times[name] = np.median([taken for taken, _ in tries])
    for number in "012":
        seconds(f"small{number}", "freeze")
    small = times.pop("small") + np.median([seconds(f"small{n}", "run") for n in "012"])
    for name, taken in times.items():
        report(f"init on 5,000 {name}, beside a small init and run", taken, small)


@tenfold("run and audit of runs", 10)
def runs(size):
    files = {f"{seed}.csv": log(2000, seed) for seed in range(size)}
    model = {"kind": "log", "path": "{run}.csv", "runs": f"0..{size - 1}", "fields": FIELDS}
    return seconds(study("runs", files, {"m": model}), "run", "audit")


@tenfold("run and audit of slices", 20)
def slices(size):
    files = {"log.csv": log(100 * size).assign(site=lambda rows: rows.id // 100)}
    model = {"kind": "log", "path": "log.csv", "fields": FIELDS | {"attributes": "site"}}
    by_site = {"kind": "scores", "status": "confirmatory", "metrics": "accuracy", "by": "site"}
    return seconds(study("slices", files, {"m": model}, analyses={"s": by_site}), "run", "audit")


@tenfold("audit of a manuscript's paragraphs, each with a claim", 100)
def manuscript(size):
    name = study("manuscript", {"log.csv": (rows := log(1000))})
    printed, words = (
        f"{(rows.truth == rows.choice).mean():.3f}",
        r"Some \emph{words} to read. " * 20,
    )
    text = "".join(f"{words}Result R{each} is {printed}.\n\n" for each in range(size))
    Path(name, "paper.tex").write_text(f"% studylock: begin\n{text}% studylock: end\n")
    anchors = ({"file": "paper.tex", "text": f"R{each} is {{}}"} for each in range(size))
    listed = [{"id": f"c{at}", "metric": "accuracy", "anchor": a} for at, a in enumerate(anchors)]
    Path(name, "claims.yaml").write_text(json.dumps({"claims": listed}))
    seconds(name, "run")
    return seconds(name, "audit")


def compiled_paper():
    """Two columns, with a claim in each paragraph and a claimed table on each page."""
    name, rows = study("compiled", {"log.csv": log(1000)}), log(1000)
    printed, random = f"{(rows.truth == rows.choice).mean():.3f}", np.random.default_rng(0)
    words = "we train the model on held out data and compare it with earlier methods".split()  # noqa: SIM905
    text, listed = [r"\documentclass[twocolumn]{article}\begin{document}", "% studylock: begin"], []
    for each in range(210):
        prose = " ".join(random.choice([*words, r"\emph{also}", "$x_i$", r"\cite{a}"], 120))
        text.append(f"{prose}. Result R{each} is {printed}.\n")
        anchor = {"file": "paper.tex", "text": f"R{each} is {{}}"}
        listed.append({"id": f"c{each}", "metric": "accuracy", "anchor": anchor})
        if each % 7 == 0:
            body = "".join(rf"Row {letter} & {printed} & {printed} \\" for letter in "ABCDE")
            cells = rf"\begin{{tabular}}{{lrr}} T{each}x & Left & Right \\ {body}\end{{tabular}}"
            text.append(rf"\begin{{table}}\caption{{Scores.}}{cells}\end{{table}}")
            table = {"file": "paper.tex", "containing": f"T{each}x"}
            table["rows"] = {f"Row {letter}": {} for letter in "ABCDE"}
            table["columns"] = {"Left": {}, "Right": {}}
            listed.append({"id": f"t{each}", "metric": "accuracy", "table": table})
    Path(name, "paper.tex").write_text("\n".join([*text, r"\end{document}"]))
    subprocess.run(["pdflatex", "-interaction=batchmode", "paper"], cwd=name, capture_output=True)
    pages = re.search(r"\((\d+) pages", Path(name, "paper.log").read_text())[1]
    typed = [{"id": f"c{each}", "metric": "accuracy", "printed": printed} for each in range(510)]
    ways = (
        {"claims": listed, "manuscripts": [{"path": "paper.tex", "pdf": "paper.pdf"}]},
        {"claims": typed},
    )

    def audit(written):
        Path(name, "claims.yaml").write_text(json.dumps(written))
        return seconds(name, "audit")

    seconds(name, "run")
    ours, bare = np.median([list(map(audit, ways)) for _ in range(5)], axis=0)
    report(f"audit of {pages} pages and their PDF, beside the same 510 claims typed", ours, bare)


def changed(name, size, change):
    import studylock

    studylock.run(name)
    for step in range(1, size + 1):
        change(step, studylock)
        studylock.run(name)
    return seconds(name, "audit")


@tenfold("audit of amendments that each import a new log", 5)
def amendments(size):
    def change(step, studylock):
        log(2000, step).to_csv("amendments/log.csv", index=False)
        studylock.amend("amendments", "A new log.")

    return changed(study("amendments", {"log.csv": log(2000)}), size, change)


@tenfold("audit of a tracked log's versions", 10)
def versions(size):
    model = {"kind": "log", "path": "log.csv", "tracked": True, "fields": FIELDS}
    rule = {"kind": "threshold", "metric": "accuracy", "minus": {"version": "previous"}}
    name = study(
        "versions", {"log.csv": log(2000)}, {"m": model}, rules={"r": rule | {"at_least": -0.2}}
    )
    return changed(
        name, size, lambda step, _: log(2000, step).to_csv("versions/log.csv", index=False)
    )


def pull_requests():
    """Each brings a new version, under the rules that `init --tracked` drafts."""
    import pull_requests as simulated

    import studylock

    repository, times = simulated.Repository(Random(0)), []
    Path("hundredth").mkdir()
    with chdir("hundredth"):
        repository.start()
        for number in range(1, 101):
            wrong = frozenset(Random(number).sample(range(376), 60))
            repository.evaluate(replace(repository.on_main[0], wrong=wrong))
            studylock.run(".")
            simulated.commit()
            if number == 1:
                shutil.copytree(".", "../first")
    for _ in range(5):
        times.append(
            [
                process(*STUDYLOCK, "audit", name, "--against=HEAD~1")[0]
                for name in ("hundredth", "first")
            ]
        )
    report("audit of the hundredth pull request, beside the first", *np.median(times, axis=0))


def conditions():
    files = {f"{each}.csv": log(100, each) for each in range(300)}
    models = {f"m{path[:-4]}": {"kind": "log", "path": path, "fields": FIELDS} for path in files}
    ours = seconds(study("conditions", files, models), "run", "audit")
    libraries = imports("great_expectations", "pandera.pandas", "duckdb")
    theirs = np.median([process(*libraries)[0] for _ in range(3)])
    report("run and audit of 300 conditions, beside the imports", ours, theirs)


def first_sql():
    name, times = study("first_sql", {"log.csv": log(2000)}), []
    seconds(name, "run")
    libraries = imports("duckdb", "pandas", "pandera.pandas")
    for _ in range(5):
        own = []
        for view in "decisions", "scores":
            Path(name, "protocol.yaml").touch()
            own.append(process(*STUDYLOCK, "sql", name, f"SELECT count(*) FROM {view}")[0])
        times.append([*own, process(*libraries)[0]])
    decisions, scores, theirs = np.median(times, axis=0)
    report("a first sql on decisions, beside the imports", decisions, theirs)
    report("a first sql on scores, beside the imports", scores, theirs)


PARTS = (
    features,
    claims,
    wide_drafts,
    runs,
    slices,
    manuscript,
    compiled_paper,
    amendments,
    versions,
    pull_requests,
    conditions,
    first_sql,
)
