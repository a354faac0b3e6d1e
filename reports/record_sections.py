"""The sections that show what was frozen, recorded and checked."""

import json
from collections.abc import Iterator

from studylock.checks.claims.verdicts import Outcome
from studylock.pipeline.scoring.targets import Target
from studylock.reports import charts
from studylock.reports.blocks import Cell, Figure, Number, Table
from studylock.reports.result_sections import Blocks
from studylock.reports.source import Source
from studylock.specs.errors import some
from studylock.specs.lock import Seal, Version
from studylock.specs.protocol import Condition

DRAWN_CLAIMS = 40
VERDICTS = ("reproduced", "within_interval", "differs", "not_comparable", "no_evidence", None)


def data(source: Source) -> Blocks:
    facts, rows = ("subjects", "labels", "units", "benchmark_units"), []
    for name in source.protocol.datasets:
        targets = [Target(Condition(name, "", ""), fact) for fact in facts]
        numbers = [
            Number(source.context.scorer.score(each).estimate, each, places=0) for each in targets
        ]
        read = source.warehouse.db.execute(
            "SELECT path FROM evidence.sources WHERE dataset = ? ORDER BY 1", [name]
        )
        paths = [path for (path,) in read.fetchall()]
        origin = paths[0] if len(paths) == 1 else f"{len(paths)} files" if paths else "logs"
        rows.append([name, origin, *numbers])
    columns = ["Dataset", "Source", "Subjects", "Labels", "Units", "Benchmark"]
    yield Table(
        "datasets",
        "Datasets",
        "With no subject field, each unit counts as a subject.",
        columns,
        list(rows),
    )
    cleaning: list[list[Cell]] = [
        [row["dataset"], row["rule"], Number(row["count"], places=0)]
        for row in source.warehouse.rows("FROM cleaning WHERE rule <> 'units kept' ORDER BY ALL")
    ]
    yield Table(
        "cleaning", "What each cleaning rule did", "", ["Dataset", "Rule", "Count"], cleaning, True
    )


def claims(source: Source) -> Blocks:
    outcomes = sorted(source.audit.outcomes, key=lambda each: VERDICTS.index(each.verdict))
    own = [each for each in outcomes if not each.stated.published]
    published = [each for each in outcomes if each.stated.published]
    comparable = [each for each in published if each.verdict in VERDICTS[:3]]
    whose = f"From {source.context.claims.source}." if source.context.claims.source else ""
    yield _claim_table(
        "own-claims", "This study's claims", "Each maps to the evidence that yields it.", own
    )
    table = _claim_table("published-claims", "Published numbers beside ours", whose, comparable)
    yield table
    shares = [
        each
        for each in comparable
        if each.stated.claim.parsed
        and each.stated.claim.parsed.form in ("number", "interval")
        and len(each.pairs) == 1
        and not each.pairs[0][1]
        and each.pairs[0][0].metric
        in ("accuracy", "macro_f1", "recall", "subject_mean", "subject_worst")
    ]
    if shares:
        caption = "Bars are the published intervals, where there are any."
        yield Figure(
            "published",
            "Ours against the published values",
            caption,
            {"all": _against(source, shares[:DRAWN_CLAIMS])},
            table,
        )
    rest = {
        "not_comparable": (
            "Published numbers that a deviation touches",
            "Both values are shown, but they do not measure the same thing.",
        ),
        "no_evidence": (
            "Published numbers with no evidence here",
            "Nothing in this study confirms or refutes these.",
        ),
        None: ("Published numbers", "A rehearsal gives no verdict."),
    }
    for verdict, (title, caption) in rest.items():
        listed = [each for each in published if each.verdict == verdict]
        yield _claim_table(
            f"published-{verdict or 'unjudged'}".replace("_", "-"),
            title,
            caption,
            listed,
            folded=True,
        )


def _claim_table(
    name: str, title: str, caption: str, outcomes: list[Outcome], folded: bool = False
) -> Table:
    def row(each: Outcome) -> list[Cell]:
        claim, (target, minus) = each.stated.claim, each.pairs[0] if each.pairs else (None, None)
        ours = Number(
            each.score.estimate,
            target,
            each.status,
            minus=minus,
            claim=claim.id,
            shown=each.recomputed,
        )
        verdict = (each.verdict or "").replace("_", " ") or None
        return [
            claim.id,
            each.printed,
            ours if each.recomputed else None,
            verdict,
            each.evidence,
            claim.note,
        ]

    columns = ["Claim", "Printed", "Recomputed", "Verdict", "Evidence", "Note"]
    return Table(name, title, caption, columns, [row(each) for each in outcomes], folded)


def _against(source: Source, outcomes: list[Outcome]) -> str:
    once = {each.pairs[0][0]: each for each in reversed(outcomes)}
    targets = list(reversed(once))
    printed = [
        [float(n.value) for n in parsed.numbers]
        for t in targets
        if (parsed := once[t].stated.claim.parsed)
    ]
    many = len({each.condition.dataset for each in targets}) > 1
    names = [
        " ".join(
            [
                *[t.condition.dataset] * many,
                t.condition.name,
                *(
                    t.labels
                    or [f"#{t.subject}" if t.subject else t.metric.removeprefix("subject_")]
                ),
            ]
        )
        for t in targets
    ]
    sides = {
        "published": [each[0] for each in printed],
        "ours": [once[each].values[0] for each in targets],
    }
    spans = [[each[min(index, len(each) - 1)] for each in printed] for index in (1, 2)]
    return charts.pairs(
        "published", source.title("Published and ours", [], *targets), names, sides, "score", spans
    )


def protocol(source: Source) -> Blocks:
    terms, study = source.protocol, source.context.workspace.study
    events: list[list[Cell]] = [
        [entry.at, *_event(entry), entry.hash[:12]] for entry in study.lock.entries
    ]
    caption = (
        "The times are the author's own. Only a public commit history can show that they are true."
    )
    yield Table("timeline", "Timeline", caption, ["Time (UTC)", "Event", "Detail", "Hash"], events)
    deviations: list[list[Cell]] = [
        [name, each.reason, ", ".join(each.terms or []) or None]
        for name, each in terms.deviations.items()
    ]
    yield Table(
        "deviations",
        "Deviations",
        f"This protocol extends {terms.extends}." if terms.extends else "",
        ["Name", "Reason", "Terms"],
        deviations,
    )
    conventions: list[list[Cell]] = [
        [name, each.basis, each.note] for name, each in terms.conventions.items()
    ]
    caption = (
        "Inferred: settled by matching a published number. Ours: chosen with nothing to match."
    )
    yield Table(
        "conventions",
        "What the source left open",
        caption,
        ["Name", "Basis", "Choice"],
        conventions,
    )
    yield Table(
        "analyses",
        "Analyses",
        "Each is frozen with a hash of its own.",
        ["Name", "Kind", "Declared as", "Frozen since", "Hash"],
        list(_analyses(source)),
    )


def _event(entry: Version | Seal) -> list[str]:
    if isinstance(entry, Seal):
        return ["Sealed", f"{entry.stage} as {entry.content[:12]}"]
    if entry.reason is None:
        return [
            "Frozen",
            "version 1"
            + f", when {some(entry.inputs_existed)} already existed" * bool(entry.inputs_existed),
        ]
    changes = [
        f"{c.term}: {json.dumps(c.before):.80} to {json.dumps(c.after):.80}" for c in entry.changes
    ]
    changes += [f"{path} imported again" for path in entry.inputs_changed]
    timing = "after evidence existed" if entry.evidence_existed else "before any evidence"
    return ["Amended", f"version {entry.number}, {timing}: {entry.reason} ({'; '.join(changes)})"]


def _analyses(source: Source) -> Iterator[list[Cell]]:
    versions = source.context.workspace.study.lock.versions
    for name, analysis in source.protocol.analyses.items():
        current = versions[-1].analyses[name]
        since = (
            max((each.number for each in versions if each.analyses.get(name) != current), default=0)
            + 1
        )
        late = any(stage.startswith("decisions/") for stage in versions[since - 1].evidence_existed)
        when = f"version {since}" + ", after decisions existed" * late
        yield [name, analysis.kind, analysis.status.replace("_", " "), when, current[:12]]


def gates(source: Source) -> Blocks:
    rows: list[list[Cell]] = [
        [
            gate.gate,
            gate.status.replace("_", " "),
            gate.tally if gate.examined else None,
            gate.statement,
        ]
        for gate in source.audit.gates
    ]
    yield Table(
        "gates", "What each gate examined", "", ["Gate", "Status", "Examined", "Holds when"], rows
    )
    rules: list[list[Cell]] = [
        [gate.gate, rule.name, rule.statement] for gate in source.audit.gates for rule in gate.rules
    ]
    yield Table(
        "rules", "Every rule that was applied", "", ["Gate", "Rule", "Statement"], rules, True
    )
    context = source.context
    artifacts: list[list[Cell]] = [
        [
            f"{stage.name}/{stage.fingerprint[:12]}/{table}.parquet",
            Number(context.found_rows(stage, table), places=0),
            (context.found_hash(stage, table) or "")[:16],
        ]
        for stage in context.workspace.plan.stages
        for table in stage.tables
    ]
    yield Table(
        "artifacts",
        "Artifacts",
        "Under evidence/. A hash covers content, not bytes.",
        ["File", "Rows", "Hash"],
        artifacts,
        True,
    )
