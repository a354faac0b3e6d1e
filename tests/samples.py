"""Small simulated studies, and helpers to drive them as a user does."""

import hashlib
import json
import os
import re
import subprocess
import sys
import zlib
from base64 import b64decode
from pathlib import Path
from textwrap import dedent

import numpy as np
import pandas as pd
from click.testing import CliRunner

import studylock
from studylock.cli import main
from studylock.pipeline.models.log.fields import LogFields

REPOSITORY = Path(__file__).resolve().parents[1]
CASES = REPOSITORY / "tests/cases"
MARKERS = {"md": "<!-- studylock: {} -->", "tex": "% studylock: {}"}
ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "STUDYLOCK": str(REPOSITORY),
}
LABELS = ["billing", "outage", "other"]


def cli(*arguments):
    return CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)


def refusal(*arguments):
    """What a command says as it stops on bad input, or because it could not run."""
    result = cli(*arguments)
    assert result.exit_code in (2, 3), result.output
    return result.stderr


def failure(*arguments):
    """What a command prints as a gate fails."""
    result = cli(*arguments)
    assert result.exit_code == 1, result.output
    return result.stdout


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(dedent(text).lstrip("\n"), encoding="utf-8")
    return Path(path)


def edit(path, old, new):
    text = Path(path).read_text(encoding="utf-8")
    assert old in text
    Path(path).write_text(text.replace(old, new, 1), encoding="utf-8")


def append(path, text):
    with Path(path).open("a", encoding="utf-8") as file:
        file.write(dedent(text).lstrip("\n"))


def snapshot(folder="."):
    files = (p for p in Path(folder).rglob("*") if p.is_file() and ".studylock" not in p.parts[-2:])
    return {str(path): path.read_bytes() for path in files}


def output_text(out):
    """All that an audit's files show, with the page's packed data. The warehouse is not shown."""
    files = (path for path in Path(out).rglob("*.*") if path.suffix != ".duckdb")
    text = "".join(path.read_text(encoding="utf-8") for path in files)
    packed = re.findall(r"e[F-J][A-Za-z0-9+/=]{200,}", text)  # zlib's header, in base 64
    assert packed or not Path(out, "report.html").exists()
    return text + "".join(zlib.decompress(b64decode(data)).decode() for data in packed)


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


def follow(tutorial, folder="."):
    """Run its commands. A `console` block shows one, and some of what it prints."""
    blocks = re.findall(r"```(sh|console)\n(.*?)```\n", tutorial, re.DOTALL)
    assert blocks
    for kind, text in blocks:
        script, *shown = text.removeprefix("$ ").splitlines() if kind == "console" else [text]
        done = subprocess.run(
            ["bash", "-e", "-c", script],
            env=os.environ | ENVIRONMENT,
            cwd=folder,
            capture_output=True,
            text=True,
        )
        fails = any(re.search(r"^FAILED|right, [1-9]\d* wrong", line) for line in shown)
        assert done.returncode == fails, done.stdout + done.stderr
        assert [line for line in shown if line != "..." and line.strip() not in done.stdout] == []


def rows(study, query, **options):
    return studylock.sql(study, query, **options).rows


def broken(audit):
    """The (gate, rule) of each finding that blocks."""
    return {(each.gate, each.rule) for each in audit.findings if each.status != "note"}


def verdicts(audit):
    return {each.stated.claim.id: each.verdict for each in audit.outcomes}


def start(study="study", **options):
    studylock.freeze(study, root=options.get("root"))
    return studylock.run(study, jobs=1, **options)


def log_study(folder):
    """40 tickets from 8 customers. Every fifth is routed wrongly, so accuracy is 0.8."""
    lines = []
    for index in range(40):
        truth = index % 3
        choice = (truth + (index % 5 == 0)) % 3
        top = (0.5, 0.6, 0.7, 0.9)[index % 4]
        vector = {
            label: top if i == choice else round((1 - top) / 2, 2) for i, label in enumerate(LABELS)
        }
        answer = {"choice": LABELS[choice], "probabilities": vector}
        lines.append(
            json.dumps(
                {
                    "id": index + 1,
                    "customer": index // 5 + 5,
                    "gold": LABELS[truth],
                    "answer": answer,
                }
            )
        )
    write(folder / "logs/router.jsonl", "\n".join(lines) + "\n")
    write(
        folder / "protocol.yaml",
        """
        format: 1
        title: Ticket routing, simulated
        datasets:
          tickets:
            labels: [billing, outage, other]
        models:
          router:
            kind: log
            dataset: tickets
            path: logs/router.jsonl
            fields:
              unit: id
              subject: customer
              truth: gold
              choice: answer.choice
              probabilities: answer.probabilities
        """,
    )
    write(folder / "claims.yaml", "claims:\n  - {id: accuracy, metric: accuracy, printed: 80.0%}\n")
    return folder


def repeated_frame():
    """Two models with three seeds each, on 60 units in three languages."""
    random, frames = np.random.default_rng(0), []
    truth, ease = np.arange(60) % 2, random.normal(size=60)
    for model, skill in ("old", 0.6), ("new", 1.2):
        for seed in range(3):
            p = 1 / (1 + np.exp((1 - 2 * truth) * (skill + ease + random.normal(0, 0.7, 60))))
            columns = {"model": model, "seed": seed, "id": range(60), "truth": truth}
            frames.append(
                pd.DataFrame(
                    columns | {"language": np.repeat(["de", "en", "sw"], 20), "p": p.round(3)}
                )
            )
    return pd.concat(frames).assign(choice=lambda f: (f.p > 0.5).astype(int))


def text_study(folder):
    """9 tickets, asked about twice with each of two templates."""
    for name, size in ("tickets", 9), ("solved", 6):
        lines = [
            f"{i},{name} secret {i} {{subject}},about {i},{LABELS[i % 3]}" for i in range(size)
        ]
        write(folder / f"{name}.csv", "\n".join(["id,text,subject,label", *lines]) + "\n")
    write(
        folder / "protocol.yaml",
        """
        format: 1
        title: Tickets, simulated
        datasets:
          tickets:
            kind: table
            path: tickets.csv
            labels: [billing, outage, other]
            descriptions: {billing: Charges and refunds}
            fields: {unit: id, truth: label, inputs: [text, subject]}
        instruction: Which team?
        representations:
          plain: {template: "{{Ticket}}: {text}"}
          few_shot: {template: "{subject}: {text}", examples: {path: solved.csv, per_label: 1}}
        models:
          gpt:
            kind: openai
            model: pinned
            representation: [plain, few_shot]
            repeats: 2
            parameters: {temperature: 0.5}
            prices: {input: 1, output: 4}
        """,
    )
    return folder


def tidy_log(m=(18, 12), n=(14, 10)):
    """Of the 20 units in each of two groups, so many are right."""
    lines = ["unit,group,truth,m,n"]
    for index in range(40):
        group, truth = index // 20, index % 2
        choices = ("ab"[truth == (index % 20 < right[group])] for right in (m, n))
        lines.append(",".join([str(index), "xy"[group], "ab"[truth], *choices]))
    return "\n".join(lines) + "\n"


def tidy_study(folder):
    """m has an accuracy of 0.75, and n of 0.6."""
    write(folder / "log.csv", tidy_log())
    fields = "unit: unit, truth: truth, attributes: group"
    write(
        folder / "protocol.yaml",
        f"""
        format: 1
        title: Round numbers, simulated
        datasets: {{d: {{labels: [a, b]}}}}
        models:
          m: {{kind: log, path: log.csv, fields: {{{fields}, choice: m}}}}
          n: {{kind: log, path: log.csv, fields: {{{fields}, choice: n}}}}
        """,
    )
    return folder


def repeated_study(folder, more=""):
    for (model, seed), frame in repeated_frame().groupby(["model", "seed"]):
        write(
            folder / f"{model}/seed{seed}.csv",
            frame.drop(columns=["model", "seed"]).to_csv(index=False),
        )
    fields = "{unit: id, truth: truth, choice: choice, probability: p, attributes: language}"
    write(
        folder / "protocol.yaml",
        f"""
        format: 1
        title: Seeds and languages, simulated
        datasets:
          d: {{labels: [0, 1]}}
        models:
          old: {{kind: log, path: "old/seed{{run}}.csv", runs: 0..2, fields: {fields}}}
          new: {{kind: log, path: "new/seed{{run}}.csv", runs: 0..2, fields: {fields}}}
        """,
    )
    append(folder / "protocol.yaml", more)
    return folder


def feature_rows(size=120, subjects=4, seed=1):
    random = np.random.default_rng(seed)
    truths = np.arange(size) % 3
    return np.arange(size) // 3 % subjects + 8, truths, random.normal(truths[:, None], 1, (size, 3))


def table_study(folder):
    lines = [
        f"u{index},{subject},{LABELS[truth]},{','.join(map(str, values))}"
        for index, (subject, truth, values) in enumerate(zip(*feature_rows(), strict=True))
    ]
    write(folder / "features.csv", "\n".join(["id,person,label,f1,f2,f3", *lines]) + "\n")
    write(
        folder / "protocol.yaml",
        """
        format: 1
        title: A table, simulated
        datasets:
          data:
            kind: table
            path: features.csv
            labels: [billing, outage, other]
            fields: {unit: id, subject: person, truth: label}
            benchmark: {per_label: 20}
        models:
          rf:
            kind: sklearn
            estimator: RandomForestClassifier
            parameters: {n_estimators: 5}
          svm: {kind: sklearn, estimator: SVC, standardise: true}
        analyses:
          comparison: {kind: differences, status: confirmatory, pairs: [[rf, svm]]}
        """,
    )
    return folder


def uci341_files(subjects=3, rows_each=1001, seed=0):
    """In the official format, with the trailing spaces that its labels have."""
    random = np.random.default_rng(seed)
    files, intervals = {"activity_labels.txt": "1 WALKING   \n2 SITTING \n3 SIT_TO_LIE\n"}, []
    for subject in range(1, subjects + 1):
        parts = [random.normal(activity / 8, 0.5, (rows_each, 3)) for activity in (1, 2, 3)]
        text = "\n".join(" ".join(map(str, row)) for row in np.concatenate(parts))
        files[f"RawData/acc_exp{subject:02}_user{subject:02}.txt"] = text + "\n"
        intervals += [
            f"{subject} {subject} {a + 1} {a * rows_each + 1} {(a + 1) * rows_each}"
            for a in range(3)
        ]
    return files | {"RawData/labels.txt": "\n".join(intervals) + "\n"}


HOSTED = """
  jev:
    kind: jev
    model: jev-1.13.0
    representation: [R1, R3]
    prices: {input: 0.042, output: 0}
    probabilities: {invalid: exclude, max_invalid_share: 0.25}
  claude: {kind: claude, model: claude-sonnet-5, representation: R2, prices: {input: 2, output: 10}}
  rf: {kind: sklearn, estimator: RandomForestClassifier, parameters: {n_estimators: 5}}
analyses:
  fusion: {kind: fusion, status: post_hoc, base: rf, other: jev/R3, steps: 4}
  shared: {kind: overlap, status: diagnostic, reference: rf}
"""


def sensor_study(folder, models=HOSTED, files=None):
    """24 windows from 3 subjects, 12 of them in the benchmark. The data lies beside the study."""
    files = files or uci341_files()
    for name, text in files.items():
        write(folder.parent / "data" / name, text)
    hashes = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in files.items()}
    head = f"""
        format: 1
        title: Windows, simulated
        {"instruction: Which activity?" if "representation" in models else ""}
        thresholds: {{dataset: sensor}}
        scoring: {{bootstrap: {{replicates: 200}}}}
        datasets:
          sensor:
            kind: uci341
            labels: [WALKING, SITTING]
            benchmark: {{per_label: 6}}
            source:
              files: {json.dumps(hashes)}
        models:"""
    write(folder / "protocol.yaml", dedent(head) + models)
    return folder


HOSTILE = ["</script><img src=x>", "=1+1", "a|b", "50%_\\x", "$a$ 'b'"]


def hostile_study(folder):
    """Its title, labels, units, subjects and one answer could all be taken for code."""
    records = [
        {"id": f"{truth}{index}", "s": truth, "y": truth, "c": choice, "p": 0.5}
        for truth in HOSTILE
        for index, choice in enumerate([truth, *HOSTILE[:2], "<img src=y>"])
    ]
    write(folder / "log.jsonl", "\n".join(map(json.dumps, records)))
    fields = {"unit": "id", "subject": "s", "truth": "y", "choice": "c", "confidence": "p"}
    model = {"kind": "log", "path": "log.jsonl", "fields": fields}
    terms = {
        "format": 1,
        "title": " ".join(HOSTILE),
        "datasets": {"d": {"labels": HOSTILE}},
        "models": {"m": model},
    }
    write(folder / "protocol.yaml", json.dumps(terms))
    claim = {
        "id": "<b>",
        "metric": "support",
        "label": HOSTILE[0],
        "printed": "4",
        "note": HOSTILE[0],
    }
    write(folder / "claims.yaml", json.dumps({"claims": [claim]}))
    start(folder)
    return folder


def audit_with(study, claims, section="claims"):
    write(study / "claims.yaml", f"{section}:\n" + "".join(f"  - {each}\n" for each in claims))
    return studylock.audit(study)


def small_study(columns, dataset="", **sections):
    """A recorded log with the labels a and b. Columns `m` and `n` are models, and others fields."""
    lines = [columns, *zip(*columns.values(), strict=True)]
    write("study/log.csv", "".join(",".join(map(str, line)) + "\n" for line in lines))
    fields = ", ".join(f"{name}: {name}" for name in columns if name in LogFields.model_fields)
    models = [
        f"{name}: {{kind: log, dataset: d, path: log.csv, fields: {{{fields}, choice: {name}}}}}"
        for name in "mn"
        if name in columns
    ]
    terms = {
        "format": 1,
        "title": "Small",
        "datasets": f"{{d: {{labels: [a, b], {dataset}}}}}",
        "models": f"{{{', '.join(models)}}}",
    }
    write("study/protocol.yaml", "".join(f"{k}: {v}\n" for k, v in (terms | sections).items()))
    start()
    return Path("study")


def logged(lines, fields, keys="", labels="[a, b]", path="log.csv", more=""):
    """A study of one log, frozen and run. With no `lines`, its file is there already."""
    if lines:
        write(f"study/{path}", "\n".join(lines) + "\n")
    model = f"kind: log, path: '{path}', fields: {{{fields}}}, {keys}"
    protocol = f"format: 1\ntitle: Simulated\ndatasets: {{d: {{labels: {labels}}}}}\n"
    write("study/protocol.yaml", f"{protocol}models: {{m: {{{model}}}}}\n{more}\n")
    start()
    return Path("study")


def estimate(metric, study="study"):
    query = f"SELECT estimate FROM scores WHERE metric = '{metric}' AND scope = 'benchmark'"
    [(value,)] = rows(study, query)
    return value
