"""An audit's outcome for a terminal, a CI server and a script. These exist pass or fail."""

from collections import Counter
from collections.abc import Iterator
from os.path import relpath
from pathlib import Path
from xml.etree import ElementTree

from studylock.checks.audit import Audit
from studylock.checks.findings import Finding, GateResult
from studylock.reports.escaping import annotation, line
from studylock.reports.terminal.grids import to_json
from studylock.reports.words import SIMULATED, counted
from studylock.specs.base import FORMAT

SHOWN_FINDINGS = 10
VERDICTS = {  # in the order in which they are shown
    "reproduced": "reproduced",
    "exported": "exported",
    "consistent": "consistent with the author's own bootstrap",
    "within_interval": "within an interval",
    "differs": "different",
    "not_comparable": "not comparable",
    "no_evidence": "with no evidence",
    None: "with no verdict",
}


def verdicts(audit: Audit, published: bool) -> Counter[str | None]:
    outcomes = (outcome for outcome in audit.outcomes if outcome.stated.published == published)
    return Counter(outcome.verdict for outcome in outcomes)


def claims_summary(audit: Audit) -> Iterator[str]:
    for name, published in ("own", False), ("published", True):
        if counts := verdicts(audit, published):
            parts = (f"{counts[key]:,} {words}" for key, words in VERDICTS.items() if counts[key])
            yield f"{counted(counts.total(), f'{name} claim')}: {', '.join(parts)}"


def headline(audit: Audit) -> str:
    if audit.passed:
        decisions = counted(sum(audit.decisions.values()), "decision")
        return f"PASSED: {decisions}{_simulated_mark(audit)}"
    blocking = ", ".join(gate.gate for gate in audit.gates if gate.blocks)
    outcome = "FAILED" if audit.exit_code == 1 else "COULD NOT RUN"
    return f"{outcome}: {blocking}. No report was rendered."


def _simulated_mark(audit: Audit) -> str:
    return " (simulated)" if audit.simulated else ""


def blocking_findings(gate: GateResult) -> list[Finding]:
    return [finding for finding in gate.findings if finding.status != "note"]


def describe(finding: Finding) -> list[str]:
    rule = f"{finding.rule}: " if finding.rule else ""
    lines = [f"{rule}{finding.message}" + (f" ({finding.count:,} found)" if finding.count else "")]
    if finding.place:
        lines.append(f"  at {finding.place}")
    lines += [f"  - {row}" for row in finding.rows]
    if finding.sql:
        lines.append(f"  SQL: {finding.sql}")
    if finding.next_step:
        lines.append(f"  Next: {finding.next_step}")
    return list(map(line, lines))


def terminal(audit: Audit) -> str:
    title = line(f"{audit.study}: {audit.title}")
    lines = [title, SIMULATED, ""] if audit.simulated else [title, ""]
    for gate in audit.gates:
        examined = gate.tally if gate.status in ("pass", "fail") else ""
        status = gate.status.upper() if gate.blocks else gate.status
        lines.append(f"  {status:16}{gate.gate:15}{examined}".rstrip())
    # Once evidence is missing, what the other gates say mostly follows from that.
    missing = any(finding.rule == "recorded" for finding in audit.findings)
    for gate in audit.gates:
        blocking = blocking_findings(gate)
        most = 1 if missing and gate.gate != "evidence" else SHOWN_FINDINGS
        for finding in blocking[:most]:
            first, *rest = describe(finding)
            lines += ["", f"[{gate.gate}] {first}", *rest]
        if len(blocking) > most:
            lines.append(f"[{gate.gate}] and {len(blocking) - most:,} more in findings.json")
    messages = (line(finding.message) for finding in audit.findings if finding.status == "note")
    notes = [f"note: {message}" for message in dict.fromkeys(messages)]
    if notes and audit.passed:
        lines += ["", *notes[:SHOWN_FINDINGS]]
        if len(notes) > SHOWN_FINDINGS:
            lines.append(f"note: and {len(notes) - SHOWN_FINDINGS:,} more in findings.json")
    return "\n".join([*lines, "", *claims_summary(audit), headline(audit)])


def findings(audit: Audit) -> dict[str, object]:
    def plain(finding: Finding) -> dict[str, object]:
        fields = {key: value for key, value in vars(finding).items() if key != "place"}
        place = finding.place
        return fields | {"file": place and relpath(place.path), "line": place and place.line}

    gates = [
        {
            "gate": gate.gate,
            "status": gate.status,
            "examined": gate.examined,
            "rules": [rule.name for rule in gate.rules],
        }
        for gate in audit.gates
    ]
    return {
        "format": FORMAT,
        "study": audit.study,
        "passed": audit.passed,
        "simulated": audit.simulated,
        "decisions": audit.decisions,
        "gates": gates,
        "findings": [plain(finding) for finding in audit.findings],
        "claims": [outcome.row() for outcome in audit.outcomes],
    }


def files(audit: Audit) -> dict[str, str]:
    """What is written whenever the gates ran, beside the findings and the warehouse."""
    texts = {"junit.xml": junit(audit)}
    for validation in audit.validations:
        for folder, content in ("suites", validation.suite), ("validations", validation.result):
            meta = content["meta"] | {"simulated": audit.simulated}
            texts[f"{folder}/{validation.name}.json"] = to_json(content | {"meta": meta})
    return texts


def junit(audit: Audit) -> str:
    name = line(f"studylock {audit.study}") + _simulated_mark(audit)
    statuses = Counter(gate.status for gate in audit.gates)
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=name, tests=str(len(audit.gates)))
    suite.set("failures", str(statuses["fail"]))
    suite.set("errors", str(statuses["error"]))
    suite.set("skipped", str(statuses["not_applicable"]))
    for gate in audit.gates:
        case = ElementTree.SubElement(suite, "testcase", classname=name, name=gate.gate)
        if gate.blocks:
            lines = [text for finding in blocking_findings(gate) for text in describe(finding)]
            tag = "failure" if gate.status == "fail" else "error"
            ElementTree.SubElement(case, tag, message=lines[0]).text = "\n".join(lines)
        elif gate.status == "not_applicable":
            ElementTree.SubElement(case, "skipped", message="the protocol gives it nothing to do")
        else:
            ElementTree.SubElement(case, "system-out").text = f"examined {gate.tally}"
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, "unicode") + "\n"


def github_annotations(audit: Audit, workspace: str) -> Iterator[str]:
    """GitHub finds a file from the top of the repository, wherever the step ran."""
    for finding in audit.findings:
        if finding.status == "note" and not finding.place:
            continue
        properties: dict[str, object] = {"title": f"studylock {finding.gate}"}
        if place := finding.place:
            file = relpath(place.path.resolve(), _repository(place.path, workspace))
            properties = {"file": file, "line": place.line} | properties
        listed = ",".join(f"{key}={annotation(value, True)}" for key, value in properties.items())
        message = annotation("\n".join(describe(finding)))
        yield f"::{'warning' if finding.status == 'note' else 'error'} {listed}::{message}"


def _repository(path: Path, workspace: str) -> Path:
    tops = (folder for folder in path.resolve().parents if (folder / ".git").exists())
    return next(tops, Path(workspace).resolve())
