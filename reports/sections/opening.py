"""The first screen, in plain words: what was studied, found and verified, and what was not."""

from collections import Counter
from collections.abc import Iterator

from studylock.pipeline.models.log.kind import LogModel
from studylock.pipeline.models.trained.kind import Learner
from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.targets import Target, positive_label
from studylock.reports.blocks import Cell, Number, legend
from studylock.reports.material import Material
from studylock.reports.sections.binary import positive_score
from studylock.reports.sections.comparisons import compared_pairs
from studylock.reports.sections.versions import tries
from studylock.reports.words import counted
from studylock.specs.about import About, Described
from studylock.specs.errors import some
from studylock.specs.protocol import Condition

Sentence = list[Cell]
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
        self._own, self._theirs = (
            Counter(
                each.verdict for each in self._audit.outcomes if each.stated.published == theirs
            )
            for theirs in (False, True)
        )
        self.title, self.description = (
            self._about.title or self._audit.title,
            self._about.description,
        )
        self.studied, self.found = list(self._studied()), list(self._found())
        self.verified = [[each] for each in self._verified()]
        self.not_verified = [[each] for each in self._not_verified()]
        self.notes = [[each] for each in dict.fromkeys(f.message for f in self._audit.findings)]

    @property
    def legend(self) -> str:
        numbers = [cell for line in self.found for cell in line if isinstance(cell, Number)]
        level = f"Brackets hold {self._protocol.scoring.level * 100:g}% intervals. "
        return level * any(each.low is not None for each in numbers) + legend(numbers)

    @property
    def glossary(self) -> str:
        protocol, about = self._protocol, self._about
        return (
            "A unit is one thing to be classified, and a decision is one answer for it."
            + " A subject is a group of related units, such as one person's."
            * any(map(protocol.has_subjects, protocol.datasets))
            + " The benchmark is the frozen sample of units on which models are compared."
            * bool(protocol.benchmarks)
            + " Descriptions are the author's words, and are not checked."
            * any(about.resolved().values())
        )

    def _studied(self) -> Iterator[Sentence]:
        protocol, about = self._protocol, self._about
        for name in protocol.datasets:
            line: Sentence = [
                f"{_named(name, about.datasets)} has ",
                self._fact(name, "units"),
                " units",
            ]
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
            said = "decisions read from a log" if isinstance(model, LogModel) else kind
            said = _description(name, about.models) or f"{said}."
            runs = f" It has {len(model.run_names):,} runs." * (len(model.run_names) > 1)
            yield [f"{_named(name, about.models)}: {said}{runs}"]
        for name in dict.fromkeys(each.representation for each in protocol.conditions):
            if name != "native" or name in about.representations:
                said = (
                    _description(name, about.representations)
                    or "one way to show a model its input."
                )
                yield [f"{_named(name, about.representations)}: {said}"]

    def _fact(self, dataset: str, name: str) -> Number | None:
        return self._material.number_of(Pair(Target(Condition(dataset, "", ""), name)))

    def _found(self) -> Iterator[Sentence]:
        material = self._material
        for name in self._protocol.datasets:
            own = [each for each in self._protocol.conditions if each.dataset == name]
            metric = material.headline(*own)[0]
            scores = {c: n for c in own if (n := material.score(c, metric)) and n.value is not None}
            if not scores:
                continue
            words = material.title_of(metric)
            words = words if words.isupper() else words.lower()
            worst, *_ = ranked = sorted(scores, key=lambda each: scores[each].value or 0)
            best, place = ranked[-1], f"On {_title(name, self._about.datasets)}, "
            if best == worst:
                yield [f"{place}the {words} of {self._who(best)} is ", scores[best], "."]
            else:
                yield [
                    *(f"{place}the highest {words} is ", scores[best], f", by {self._who(best)}."),
                    *(" The lowest is ", scores[worst], f", by {self._who(worst)}."),
                ]
            yield from self._of_two_labels(best)
            yield from self._of_two_models(name)

    def _of_two_labels(self, condition: Condition) -> Iterator[Sentence]:
        if (label := positive_label(self._protocol, condition.dataset)) is None:
            return
        precision, recall, area = (
            positive_score(self._material, condition, each)
            for each in ("precision", "recall", "roc_auc")
        )
        line: Sentence = [
            f"For the label {label}, {self._who(condition)} has a precision of ",
            precision,
        ]
        line += [" and a recall of ", recall]
        line += [". Its ROC AUC is ", area] if area else []
        if area and recall and area.n != recall.n:
            line.append(f", on the {area.n:,} of {recall.n:,} units that have valid probabilities")
        yield [*line, "."]

    def _of_two_models(self, dataset: str) -> Iterator[Sentence]:
        pairs = [each for each in compared_pairs(self._material) if each[0].dataset == dataset]
        for first, second in pairs if len(pairs) == 1 else ():
            fixed, broken = (
                self._material.number_of(Pair(Target(first, name), Target(second, name)))
                for name in ("errors_corrected", "errors_introduced")
            )
            if fixed and broken:
                start = f"Set against {self._who(second)}, {self._who(first)} fixes "
                yield [start, fixed, " units and breaks ", broken, "."]

    def _who(self, condition: Condition) -> str:
        shown = f" with {_title(condition.representation, self._about.representations)}"
        return _title(condition.model, self._about.models) + shown * (
            condition.name != condition.model
        )

    def _verified(self) -> Iterator[str]:
        audit, own, theirs = self._audit, self._own, self._theirs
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
            f"{counted(sum(audit.decisions.values()), 'decision')}: {origins}."
        )
        if own["reproduced"]:
            yield (
                f"This study prints {counted(own['reproduced'], 'number')}, and the evidence gives "
                "each to its last digit."
            )
        if own["exported"]:
            yield f"It exports {counted(own['exported'], 'number')} straight from the evidence."
        if compared := theirs["reproduced"] + theirs["within_interval"] + theirs["differs"]:
            yield (
                f"Of {counted(compared, 'published number')} that can be compared, "
                f"{theirs['reproduced']:,} came out to the digit, {theirs['within_interval']:,} "
                f"within the interval and {theirs['differs']:,} different."
            )

    def _not_verified(self) -> Iterator[str]:
        if self._audit.simulated:
            yield "Anything about a real model, or any claim: stand-ins made every decision."
        base, models = self._material.workspace.base, self._protocol.models
        if absent := [name for name in (base.models if base else ()) if name not in models]:
            names = some(_title(each, self._about.models) for each in absent)
            yield f"Anything about {names}: they are in the original study, and not here."
        yield from self._unchecked_numbers()
        yield from self._unchecked_decisions()
        yield from tries(self._material)
        versions = self._material.workspace.lock.versions
        if late := sum(bool(each.evidence_existed and each.reason) for each in versions):
            yield (
                f"{counted(late, 'amendment')} came after evidence existed. What changed is marked "
                "post hoc."
            )
        yield from (f"Deviation: {each.reason}" for each in self._protocol.deviations.values())

    def _unchecked_numbers(self) -> Iterator[str]:
        audit, theirs = self._audit, self._theirs
        if not (audit.outcomes or audit.simulated):
            yield "Any printed number: this study lists no claims."
        if drawn := sum(each.verdict == "consistent" for each in audit.outcomes):
            yield (
                f"The bounds of {counted(drawn, 'interval')} from the author's own bootstrap. They "
                "are consistent with the evidence, as far as so many draws can tell, and not "
                "reproduced."
            )
        if unchecked := len(self._material.context.manuscripts.theirs):
            yield f"{counted(unchecked, 'number')} in its tables, declared someone else's."
        reasons = {
            "no_evidence": "for which there is no evidence here",
            "not_comparable": "which a deviation makes not comparable",
        }
        for verdict, why in reasons.items():
            if count := sum(n for each, n in theirs.items() if each == verdict):
                yield f"{counted(count, 'published number')}, {why}."

    def _unchecked_decisions(self) -> Iterator[str]:
        models = self._protocol.models.items()
        logs = {name: each for name, each in models if isinstance(each, LogModel)}
        learners = {name: each for name, each in models if isinstance(each, Learner)}
        if logs:
            yield f"How the decisions of {some(logs)} were made: they were read from logs."
        statuses, conditions = self._material.context.statuses, self._protocol.conditions
        if late := [c.model for c in conditions if statuses.plan_after_log([Pair(Target(c, ""))])]:
            yield (
                f"That the plan came first: the logs of {some(dict.fromkeys(late))} were there "
                "before it was frozen, so even a confirmatory score could have been picked."
            )
        if graded := [name for name, each in logs.items() if each.is_graded_elsewhere]:
            yield f"The grades of {some(graded)}: another tool gave them, and none was recomputed."
        if once := [name for name, each in learners.items() if not each.reproduce]:
            yield f"That {some(once)} would come out the same again: each was trained only once."
        if learners:
            yield (
                "That the raw data still gives these decisions: the audit reads recorded "
                "executions, and studylock verify makes a new one."
            )


def _title(name: str, parts: dict[str, Described]) -> str:
    return parts.get(name, Described()).title or name


def _named(name: str, parts: dict[str, Described]) -> str:
    """With the name that tables and SQL use."""
    return name if (title := _title(name, parts)) == name else f"{title} ({name})"


def _description(name: str, parts: dict[str, Described]) -> str:
    return parts.get(name, Described()).description or ""
