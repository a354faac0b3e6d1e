"""Simulated pull requests through one repository, each also judged by plain arithmetic.

Usage: python benchmarks/pull_requests.py [COUNT] [SEED]
"""

import os
import random
import subprocess
import sys
from collections import Counter
from contextlib import chdir
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import studylock

# The limits that `init --tracked` drafts: whether by label, whether against the best, the fall.
RULES = {
    "no-worse": (False, False, Fraction(1, 100)),
    "no-label-worse": (True, False, Fraction(10, 100)),
    "no-decline": (False, True, Fraction(2, 100)),
    "no-label-decline": (True, True, Fraction(20, 100)),
}
SIZES = {"a": 188, "b": 188, "c": 12, "d": 6, "e": 6}
MODEL_CHANGES = ("better", "equal", "slightly worse", "much worse", "a label vanishes")
KINDS = (
    *("slightly worse", "renamed and worse", "waived", "two branches", "rows dropped"),
    *("stale log", "slightly worse", "new rows", "detour", "slightly worse", "docs", "renamed"),
    *("refactored", "two branches", "slightly worse", *MODEL_CHANGES),
)


@dataclass(frozen=True)
class Model:
    truths: dict
    wrong: frozenset


def gain(now, then, labels):
    units = [unit for unit in then.truths if now.truths.get(unit) in labels]
    return Fraction(sum((unit in then.wrong) - (unit in now.wrong) for unit in units), len(units))


def broken_rules(now, on_main, since):
    """`since` has, for each rule, the place among main's versions of the last that it waived."""
    if now == on_main[-1]:
        return []
    sizes = Counter(label for unit, label in on_main[-1].truths.items() if unit in now.truths)
    small = {label for label in sizes if sizes[label] < 10}
    groups = [{label} for label in sizes if label not in small]
    groups += [small] if sum(sizes[label] for label in small) >= 10 else []
    return [
        name
        for name, (by_label, against_best, fall) in RULES.items()
        if any(
            gain(now, then, labels) < -fall
            for then in (on_main[since.get(name, 0) :] if against_best else on_main[-1:])
            for labels in (groups if by_label else [set(sizes)])
        )
    ]


def git(*arguments, check=True):
    identity = ["-c", "user.name=simulated", "-c", "user.email=simulated@example.invalid"]
    environment = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    command = ["git", *identity, "-c", "commit.gpgsign=false", *arguments]
    subprocess.run(command, check=check, capture_output=True, env=environment)


def commit():
    git("add", "--all")
    git("commit", "--allow-empty", "--no-edit", "-m", "Work")


def edit_protocol(old, new):
    text = Path("protocol.yaml").read_text()
    assert old in text, old
    Path("protocol.yaml").write_text(text.replace(old, new))


@dataclass
class Repository:
    draws: random.Random
    on_main: list = field(default_factory=list)
    since: dict = field(default_factory=dict)
    name: str = "log"
    results: list = field(default_factory=list)
    """For each audit: the kind of change, whether it should pass, and whether it did."""

    def start(self):
        truths = dict(enumerate(label for label, size in SIZES.items() for _ in range(size)))
        self.on_main.append(Model(truths, frozenset(self.draws.sample(range(376), 60))))
        git("init", "--initial-branch", "main")
        Path(".gitignore").write_text("out/\n")
        self.evaluate(self.on_main[0])
        studylock.init(".", from_log="log.csv", tracked=True, made_by=["evaluate.py"])
        studylock.freeze(".")
        studylock.run(".")
        commit()

    def evaluate(self, model):
        Path("evaluate.py").write_text(f"WEIGHTS = {self.draws.random()}\n")
        lines = (
            f"u{unit},{truth},{truth if unit not in model.wrong else 'ab'[truth == 'a']}\n"
            for unit, truth in model.truths.items()
        )
        Path("log.csv").write_text("id,truth,choice\n" + "".join(lines))

    def changed(self, kind):
        model, sample = self.on_main[-1], self.draws.sample
        wrong, right = sorted(model.wrong), sorted(model.truths.keys() - model.wrong)
        fixed, broken = {
            "better": (6, 0),
            "equal": (3, 3),
            "slightly worse": (0, self.draws.randint(3, 4)),
            "much worse": (0, 12),
            "a label vanishes": (12, 0),
        }[kind]
        now = (model.wrong - {*sample(wrong, min(fixed, len(wrong)))}) | {*sample(right, broken)}
        if kind == "a label vanishes":
            label = self.draws.choice("cd")
            now |= {unit for unit, truth in model.truths.items() if truth == label}
        return replace(model, wrong=frozenset(now))

    def audited(self, kind, should_pass):
        commit()
        self.results.append((kind, should_pass, studylock.audit(".", against="main").passed))
        return should_pass

    def land(self, branch, model, ways=("--ff", "--no-ff", "--squash")):
        git("switch", "main")
        git("merge", self.draws.choice(ways), "-m", "Merge pull request", branch)
        commit()
        if model != self.on_main[-1]:
            self.on_main.append(model)

    def pull_request(self, kind):
        git("switch", "--force-create", "work", "main")
        before = model = self.on_main[-1]
        name, is_sound, ways = self.name, True, ("--ff", "--no-ff", "--squash")
        if kind == "detour":  # a better attempt, which main never has
            self.evaluate(replace(model, wrong=frozenset()))
            studylock.run(".")
            commit()
            ways = ways[1:]
        change = {"waived": "much worse", "renamed and worse": "much worse", "detour": "equal"}
        if change.get(kind, kind) in MODEL_CHANGES:
            model = self.changed(change.get(kind, kind))
        elif kind == "new rows":
            new = {max(model.truths) + step: self.draws.choice("aabbcde") for step in range(1, 8)}
            model = Model(model.truths | new, model.wrong | {*self.draws.sample(sorted(new), 2)})
        elif kind == "rows dropped":
            kept = {
                unit: truth
                for unit, truth in model.truths.items()
                if unit not in sorted(model.wrong)[:5]
            }
            model, is_sound = Model(kept, model.wrong & kept.keys()), False
        if model != before:
            self.evaluate(model)
        if kind in ("stale log", "refactored"):
            Path("evaluate.py").write_text(f"WEIGHTS = {self.draws.random()}\n")
            is_sound = kind == "refactored"
        if kind.startswith("renamed"):
            name = f"model{len(self.results)}"
            edit_protocol(f"\n  {self.name}:", f"\n  {name}:")
        edit_protocol(f"units: {len(before.truths)}", f"units: {len(model.truths)}")
        if name != self.name or model.truths != before.truths:
            studylock.amend(".", "Simulated.")
        Path("README.md").write_text(f"{self.draws.random()}\n")
        studylock.run(".")
        broken = broken_rules(model, self.on_main, self.since)
        waived = {"waived": broken, "refactored": ["made_by"]}.get(kind, [])
        if waived:
            studylock.waive(".", waived, "Simulated.", against="main")
        if self.audited(kind, is_sound and set(broken) <= set(waived)):
            self.since |= dict.fromkeys(broken, len(self.on_main))
            self.name = name
            self.land("work", model, ways)

    def two_branches(self):
        """Both leave main at one commit. The later is audited before and after it merges main."""
        start, models = (list(self.on_main), dict(self.since)), {}
        for branch in "left", "right":
            git("switch", "--force-create", branch, "main")
            kind = self.draws.choice(["docs", "better", "better", "equal", "slightly worse"])
            models[branch] = None if kind == "docs" else self.changed(kind)
            Path(f"{branch}.md").write_text(f"{self.draws.random()}\n")
            if models[branch]:
                self.evaluate(models[branch])
                studylock.run(".")
            commit()
        for branch in self.draws.sample(sorted(models), 2):
            git("switch", branch)
            is_fine = not broken_rules(models[branch] or start[0][-1], *start)
            if not self.audited("a branch", is_fine):
                continue
            git("merge", "--no-edit", "main", check=False)
            if models[branch]:
                git("checkout", "ORIG_HEAD", "--", "log.csv", "evaluate.py")
                if len(self.on_main) > len(start[0]):
                    studylock.merge(".")
            model = models[branch] or self.on_main[-1]
            is_fine = not broken_rules(model, self.on_main, self.since)
            if len(self.on_main) == len(start[0]) or self.audited("after merging main", is_fine):
                self.land(branch, model, ("--no-ff", "--squash"))


def simulate(count, seed=0, after_each=lambda number: None):
    """In the working folder. Each kind comes in turn at first, and later by chance."""
    repository, kinds = Repository(random.Random(seed)), cycle(KINDS)
    repository.start()
    for number in range(1, count + 1):
        kind = next(kinds) if number <= len(KINDS) else repository.draws.choice([*KINDS, "better"])
        if kind == "two branches":
            repository.two_branches()
        else:
            repository.pull_request(kind)
        after_each(number)
    return repository.results


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, chdir(scratch):
        results = simulate(*map(int, sys.argv[1:] or ["100"]))
    for (kind, should_pass, passed), times in sorted(Counter(results).items()):
        verdict = "right" if should_pass == passed else "FALSE PASS" if passed else "FALSE ALARM"
        print(f"{kind:20}{'passed' if passed else 'stopped':9}{times:4}  {verdict}")
    sys.exit(any(should_pass != passed for _, should_pass, passed in results))
