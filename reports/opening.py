"""The verdict in plain words: what was verified, and what was not."""

from collections import Counter

from studylock.pipeline.models.log import LogModel
from studylock.reports.material import Material
from studylock.reports.version_sections import tries
from studylock.reports.words import counted
from studylock.specs.errors import some

PROVENANCES = {
    "computed": "computed by studylock",
    "live": "answered by the vendor's own service",
    "custom_endpoint": "answered by an endpoint that is not the vendor's",
    "imported": "imported from a log, so how they were made is not checked",
    "simulated": "simulated",
}


def _verdicts(material: Material, published: bool) -> Counter[str | None]:
    return Counter(
        each.verdict for each in material.audit.outcomes if each.stated.published == published
    )


def verified(material: Material) -> list[str]:
    audit, own, theirs = material.audit, _verdicts(material, False), _verdicts(material, True)
    passed = sum(gate.status == "pass" for gate in audit.gates)
    origins = "; ".join(
        f"{f'{count:,}' if len(audit.decisions) > 1 else 'all'} {PROVENANCES[name]}"
        for name, count in audit.decisions.items()
    )
    lines = [
        f"All {passed} gates that apply passed, under version "
        f"{len(material.workspace.lock.versions)} of the frozen protocol.",
        "Every score was worked out afresh from "
        f"{counted(sum(audit.decisions.values()), 'decision')}: {origins}.",
    ]
    if own["reproduced"]:
        lines.append(
            f"This study prints {counted(own['reproduced'], 'number')}, and the evidence gives "
            "each to its last digit."
        )
    if own["exported"]:
        lines.append(f"It exports {counted(own['exported'], 'number')} straight from the evidence.")
    if compared := theirs["reproduced"] + theirs["within_interval"] + theirs["differs"]:
        lines.append(
            f"Of {counted(compared, 'published number')} that can be compared, "
            f"{theirs['reproduced']:,} came out "
            f"to the digit, {theirs['within_interval']:,} within the interval and "
            f"{theirs['differs']:,} different."
        )
    return lines


def not_verified(material: Material) -> list[str]:
    audit, theirs, lock = material.audit, _verdicts(material, True), material.workspace.lock
    lines = []
    if audit.simulated:
        lines.append(
            "Anything about a real model: stand-ins made every decision, so no claim has a verdict."
        )
    elif not audit.outcomes:
        lines.append("Any printed number: this study lists no claims.")
    if drawn := sum(each.verdict == "consistent" for each in audit.outcomes):
        lines.append(
            f"The bounds of {counted(drawn, 'interval')} from the author's own bootstrap. They are "
            "consistent with the evidence, as far as so many draws can tell, and not reproduced."
        )
    if unchecked := len(material.context.manuscripts.theirs):
        lines.append(f"{counted(unchecked, 'number')} in its tables, declared someone else's.")
    models = material.protocol.models.items()
    if graded := [
        n for n, each in models if isinstance(each, LogModel) and each.is_graded_elsewhere
    ]:
        lines.append(
            f"The grades of {some(graded)}: another tool gave them, and none was recomputed."
        )
    if theirs["no_evidence"]:
        lines.append(
            f"{counted(theirs['no_evidence'], 'published number')}, for which there is no evidence "
            "here."
        )
    if theirs["not_comparable"]:
        lines.append(
            f"{counted(theirs['not_comparable'], 'published number')}, which a deviation makes not "
            "comparable."
        )
    lines += tries(material)
    if late := sum(bool(each.evidence_existed and each.reason) for each in lock.versions):
        lines.append(
            f"{counted(late, 'amendment')} came after evidence existed. What changed is marked "
            "post hoc."
        )
    lines += [f"Deviation: {each.reason}" for each in material.protocol.deviations.values()]
    if any(gate.gate == "reproduction" and gate.status == "pass" for gate in audit.gates):
        lines.append(
            "That the raw data still gives these decisions: the audit compares recorded "
            "executions, and studylock verify makes a new one."
        )
    return lines


def notes(material: Material) -> list[str]:
    return list(dict.fromkeys(finding.message for finding in material.audit.findings))
