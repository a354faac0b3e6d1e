"""The first screen, in plain words: what was studied, found and verified, and what was not."""

from collections.abc import Iterator

from studylock.pipeline.models.log.kind import LogModel
from studylock.pipeline.models.trained.kind import Learner
from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.targets import Target
from studylock.reports.blocks import Number, legend
from studylock.reports.material import Material
from studylock.reports.sections.findings import Findings, Sentence
from studylock.reports.sections.versions import reuse_warnings
from studylock.reports.terminal.verdict import VERDICTS, verdicts
from studylock.reports.words import counted
from studylock.specs.about import About, Described
from studylock.specs.errors import some
from studylock.specs.protocol import Condition

SAID_HERE = ("plan_after_log", "amended", "time_stamp")
"""The notes of the gates that the first screen has in its own words."""
PROVENANCES = {
    "computed": "computed by studylock",
    "live": "answered by the vendor's own service",
    "custom_endpoint": "answered by an endpoint that is not the vendor's",
    "imported": "imported from a log",
    "simulated": "simulated",
}


class Opening:
    def __init__(self, material: Material) -> None:
        self._material, self._protocol, self._audit = material, material.protocol, material.audit
        self._about = material.workspace.written.about or About()
        self._published = verdicts(self._audit, published=True)
        self.title = self._about.title or self._audit.title
        self.description = self._about.description
        findings = Findings(material, self._about)
        self.plan, self.results = findings.plan, findings.sentences()
        self.studied = list(self._studied())
        self.verified = [[text] for text in self._verified()]
        self.not_verified = [[text] for text in self._not_verified()]
        others = (note.message for note in self._audit.findings if note.rule not in SAID_HERE)
        self.notes = [[message] for message in dict.fromkeys(others)]

    @property
    def legend(self) -> str:
        numbers = [cell for line in self.results for cell in line if isinstance(cell, Number)]
        if all(number.low is None for number in numbers):
            return legend(numbers)
        return f"Brackets hold {self._protocol.scoring.level * 100:g}% intervals. {legend(numbers)}"

    @property
    def glossary(self) -> str:
        classifies = all(part.task.has_labels for part in self._material.parts)
        unit = "thing to be classified" if classifies else "test example"
        text = f"A unit is one {unit}, and a decision is one answer for it."
        if any(map(self._protocol.has_subjects, self._protocol.datasets)):
            text += " A subject is a group of related units, such as one person's."
        if self._material.has_runs:
            text += " With runs, each score and each count of units or answers is a mean per run."
        if self._protocol.benchmarks:
            text += " The benchmark is the frozen sample of units on which models are compared."
        if any(self._about.resolved().values()):
            text += " Descriptions are the author's words, and are not checked."
        return text

    def _studied(self) -> Iterator[Sentence]:
        protocol, about = self._protocol, self._about
        for name in protocol.datasets:
            units = self._fact(name, "units")
            line: Sentence = [f"{_named(name, about.datasets)} has ", units, " units"]
            if protocol.has_subjects(name):
                line += [" from ", self._fact(name, "subjects"), " subjects"]
            if protocol.task(name).has_labels:
                line += [", with ", self._fact(name, "labels"), " labels"]
            if name in protocol.benchmarks:
                line += ["; its benchmark has ", self._fact(name, "benchmark_units")]
            yield [*line, f". {_description(name, about.datasets)}".rstrip()]
        for name, model in protocol.models.items():
            terms = model.resolved()
            kind = terms.get("estimator") or terms.get("model") or f"of the kind {model.kind}"
            if isinstance(model, LogModel):
                kind = "decisions read from a log"
            description = _description(name, about.models) or f"{kind}."
            runs = f" It has {len(model.run_names):,} runs." if len(model.run_names) > 1 else ""
            yield [f"{_named(name, about.models)}: {description}{runs}"]
        described, default = about.representations, "one way to show a model its input."
        for name in dict.fromkeys(condition.representation for condition in protocol.conditions):
            if name != "native" or name in described:
                yield [f"{_named(name, described)}: {_description(name, described) or default}"]

    def _fact(self, dataset: str, name: str) -> Number | None:
        return self._material.number_of(Target(Condition(dataset, "", ""), name))

    def _verified(self) -> Iterator[str]:
        audit, own = self._audit, verdicts(self._audit, published=False)
        if checked := own["reproduced"] + own["consistent"]:
            fared = (
                "each to its last digit"
                if not own["consistent"]
                else f"{own['reproduced']:,} to the last digit, and is consistent with the rest"
            )
            yield f"Of {counted(checked, 'printed number')} checked, the evidence gives {fared}."
        if own["exported"]:
            yield f"It exports {counted(own['exported'], 'number')} straight from the evidence."
        if self._published and not audit.simulated:
            parts = (
                f"{self._published[key]:,} {words}"
                for key, words in VERDICTS.items()
                if self._published[key]
            )
            yield f"Of {counted(self._published.total(), 'published number')}: {', '.join(parts)}."
        origins = "; ".join(
            f"{f'{count:,}' if len(audit.decisions) > 1 else 'all'} {PROVENANCES[name]}"
            for name, count in audit.decisions.items()
        )
        yield (
            f"All {sum(gate.status == 'pass' for gate in audit.gates)} gates that apply passed, "
            f"under version {len(self._material.workspace.lock.versions)} of the frozen protocol."
        )
        yield (
            "Every score was worked out afresh from "
            f"{counted(sum(audit.decisions.values()), 'decision')}"
            f"{' of all runs' * self._material.has_runs}: {origins}."
        )
        yield from (str(stamp) for stamp in self._material.context.time_stamps if stamp.is_verified)

    def _not_verified(self) -> Iterator[str]:
        if self._audit.simulated:
            yield "Anything about a real model, or any claim: stand-ins made every decision."
        base, models = self._material.workspace.base, self._protocol.models
        if absent := [name for name in (base.models if base else ()) if name not in models]:
            names = some(self._about.title_of("models", name) for name in absent)
            yield f"Anything about {names}: they are in the original study, and not here."
        yield from self._unchecked_numbers()
        yield from self._unchecked_decisions()
        yield from reuse_warnings(self._material)
        yield from (
            str(stamp) for stamp in self._material.context.time_stamps if not stamp.is_verified
        )
        versions = self._material.workspace.lock.versions
        if late := sum(bool(version.evidence_existed and version.reason) for version in versions):
            yield (
                f"{counted(late, 'amendment')} came after evidence existed. What changed is marked "
                "post hoc."
            )
        for deviation in self._protocol.deviations.values():
            yield f"Deviation: {deviation.reason}"

    def _unchecked_numbers(self) -> Iterator[str]:
        audit = self._audit
        if not (audit.outcomes or audit.simulated):
            yield "Any printed number: this study lists no claims."
        if audit.outcomes and self._material.context.manuscripts.named_readings:
            yield "Any number in the manuscript that has no claim."
        if drawn := sum(outcome.verdict == "consistent" for outcome in audit.outcomes):
            yield (
                f"The bounds of {counted(drawn, 'interval')} from the author's own bootstrap. They "
                "are consistent with the evidence, as far as so many draws can tell, and not "
                "reproduced."
            )
        if unchecked := len(self._material.context.manuscripts.cited_numbers):
            yield f"{counted(unchecked, 'number')} in its tables, declared someone else's."
        reasons = {
            "no_evidence": "for which there is no evidence here",
            "not_comparable": "which a deviation makes not comparable",
        }
        for verdict, why in reasons.items():
            if count := self._published[verdict]:
                yield f"{counted(count, 'published number')}, {why}."

    def _unchecked_decisions(self) -> Iterator[str]:
        models = self._protocol.models.items()
        logs = {name: model for name, model in models if isinstance(model, LogModel)}
        learners = {name: model for name, model in models if isinstance(model, Learner)}
        if logs and len(logs) < len(models):  # otherwise the origin of all decisions says so
            yield f"How the decisions of {some(logs)} were made: they were read from logs."
        if late := [
            condition.model
            for condition in self._protocol.conditions
            if self._material.context.statuses.plan_after_log([Pair(Target(condition, ""))])
        ]:
            yield (
                f"That the plan came first: the logs of {some(dict.fromkeys(late))} were there "
                "before it was frozen, so even a confirmatory score could have been picked."
            )
        if graded := [name for name, log in logs.items() if log.is_graded_elsewhere]:
            yield f"The grades of {some(graded)}: another tool gave them, and none was recomputed."
        if once := [name for name, learner in learners.items() if not learner.reproduce]:
            yield f"That {some(once)} would come out the same again: each was trained only once."
        if learners:
            yield (
                "That the raw data still gives these decisions: the audit reads recorded "
                "executions, and studylock verify makes a new one."
            )


def _named(name: str, entries: dict[str, Described]) -> str:
    """The title, with the name that tables and SQL use."""
    title = entries.get(name, Described()).title or name
    return name if title == name else f"{title} ({name})"


def _description(name: str, entries: dict[str, Described]) -> str:
    return entries.get(name, Described()).description or ""
