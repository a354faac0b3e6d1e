"""An audit's outcome for a terminal, a CI server and a script. These exist pass or fail."""

from collections import Counter
from collections.abc import Iterator
from os.path import relpath
from pathlib import Path
from xml.etree import ElementTree

from studylock.checks.audit import Audit
from studylock.checks.findings import Finding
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


def claims_summary(audit: Audit) -> list[str]:
    lines = []
    for name, published in ("own", False), ("published", True):
        verdicts = Counter(
            VERDICTS[each.verdict] for each in audit.outcomes if each.stated.published == published
        )
        if verdicts:
            parts = ", ".join(
                f"{verdicts[each]:,} {each}" for each in VERDICTS.values() if verdicts[each]
            )
            lines.append(f"{counted(verdicts.total(), f'{name} claim')}: {parts}")
    return lines


def headline(audit: Audit) -> str:
    if audit.passed:
        return (
            f"PASSED: {counted(sum(audit.decisions.values()), 'decision')}"
            + " (simulated)" * audit.simulated
        )
    blocking = ", ".join(gate.gate for gate in audit.gates if gate.blocks)
    return (
        f"{'FAILED' if audit.exit_code == 1 else 'COULD NOT RUN'}: {blocking}. No report was "
        "rendered."
    )


def describe(finding: Finding) -> list[str]:
    rule = f"{finding.rule}: " if finding.rule else ""
    lines = [f"{rule}{finding.message}" + (f" ({finding.count:,} found)" if finding.count else "")]
    lines += [f"  at {finding.place}"] if finding.place else []
    lines += [f"  - {row}" for row in finding.rows]
    lines += [f"  SQL: {finding.sql}"] if finding.sql else []
    lines += [f"  Next: {finding.next_step}"] if finding.next_step else []
    return [line(each) for each in lines]


def terminal(audit: Audit) -> str:
    lines = [line(f"{audit.study}: {audit.title}"), *[SIMULATED] * audit.simulated, ""]
    for gate in audit.gates:
        examined = gate.tally if gate.status in ("pass", "fail") else ""
        status = gate.status.upper() if gate.blocks else gate.status
        lines.append(f"  {status:16}{gate.gate:15}{examined}".rstrip())
    # Once evidence is missing, what the other gates say mostly follows from that.
    missing = any(finding.rule == "recorded" for finding in audit.findings)
    for gate in audit.gates:
        blocking = [finding for finding in gate.findings if finding.status != "note"]
        most = 1 if missing and gate.gate != "evidence" else SHOWN_FINDINGS
        for finding in blocking[:most]:
            first, *rest = describe(finding)
            lines += ["", f"[{gate.gate}] {first}", *rest]
        if len(blocking) > most:
            lines.append(f"[{gate.gate}] and {len(blocking) - most:,} more in findings.json")
    notes = [f"note: {line(each.message)}" for each in audit.findings if each.status == "note"]
    notes = list(dict.fromkeys(notes))
    lines += ["", *notes[:SHOWN_FINDINGS]] if notes and audit.passed else []
    if len(notes) > SHOWN_FINDINGS and audit.passed:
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
            "rules": [r.name for r in gate.rules],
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
    for each in audit.validations:
        for folder, content in ("suites", each.suite), ("validations", each.result):
            meta = content["meta"] | {"simulated": audit.simulated}
            texts[f"{folder}/{each.name}.json"] = to_json(content | {"meta": meta})
    return texts


def junit(audit: Audit) -> str:
    name, statuses = (
        line(f"studylock {audit.study}") + " (simulated)" * audit.simulated,
        Counter(g.status for g in audit.gates),
    )
    counts = {
        "failures": statuses["fail"],
        "errors": statuses["error"],
        "skipped": statuses["not_applicable"],
    }
    root = ElementTree.Element("testsuites")
    attributes = {
        "name": name,
        "tests": str(len(audit.gates)),
        **{k: str(v) for k, v in counts.items()},
    }
    suite = ElementTree.SubElement(root, "testsuite", attributes)
    for gate in audit.gates:
        case = ElementTree.SubElement(suite, "testcase", classname=name, name=gate.gate)
        blocking = [describe(finding) for finding in gate.findings if finding.status != "note"]
        if gate.blocks:
            element = ElementTree.SubElement(
                case, "failure" if gate.status == "fail" else "error", message=blocking[0][0]
            )
            element.text = "\n".join(each for lines in blocking for each in lines)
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
        if finding.place:
            properties = {
                "file": relpath(
                    finding.place.path.resolve(), _repository(finding.place.path, workspace)
                ),
                "line": finding.place.line,
            } | properties
        listed = ",".join(f"{key}={annotation(value, True)}" for key, value in properties.items())
        message = annotation("\n".join(describe(finding)))
        yield f"::{'warning' if finding.status == 'note' else 'error'} {listed}::{message}"


def _repository(path: Path, workspace: str) -> Path:
    tops = (each for each in path.resolve().parents if (each / ".git").exists())
    return next(tops, Path(workspace).resolve())
