"""A simulated study with a tracked log, in a git repository."""

import subprocess
from pathlib import Path

from samples import git, start, write

import studylock

PROTOCOL = """
    format: 1
    title: Router, simulated
    datasets:
      tickets: {labels: [a, b], expected_units: 200, ids: shown}
    models:
      router:
        kind: log
        path: log.csv
        tracked: true
        fields: {unit: id, truth: truth, choice: choice, attributes: language}
    rules:
      no-worse: {kind: threshold, metric: accuracy, minus: {version: previous}, at_least: -0.01}

      no-slice-worse:
        {kind: threshold, metric: accuracy, minus: {version: previous}, by: language, at_least: -0.05}
    """
ROUTER = "tickets/router/native"


def write_log(wrong, units=range(200), study="study", name="log.csv"):
    """Units 0 to 19 are in Swahili."""
    lines = [
        f"{i},{'sw' if i < 20 else 'en'},{'ab'[i % 2]},{'ab'[(i + (i in wrong)) % 2]}\n"
        for i in units
    ]
    write(Path(study, name), "id,language,truth,choice\n" + "".join(lines))


def commit(message="Work"):
    git("add", "--all")
    git("commit", "--allow-empty", "-m", message)


def tracked_repository(study="study", protocol=PROTOCOL, run=True):
    """On main, the router has 16 of 200 wrong."""
    git("init", "--initial-branch", "main")
    write(".gitignore", "out/\n")
    write(Path(study, "protocol.yaml"), protocol)
    write_log(range(100, 116), study=study)
    if run:
        start(study)
    commit()
    return Path(study)


def conflicts(*arguments):
    try:
        git("-c", "core.editor=true", *arguments)
    except subprocess.CalledProcessError:
        return True
    return False


def summary():
    return Path("out/study/summary.md").read_text(encoding="utf-8")


def version(*wrong, **options):
    write_log({each for part in wrong for each in part}, **options)
    return studylock.run("study")
