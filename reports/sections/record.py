"""The sections that show what was frozen, recorded and checked."""

import json
from collections.abc import Iterator

from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.planned import takes_in
from studylock.pipeline.scores.status import described
from studylock.pipeline.scores.targets import Target
from studylock.reports.blocks import Blocks, Cell, Number, Table
from studylock.reports.material import Material
from studylock.specs.analyses import Analysis, Differences, Narrowed
from studylock.specs.entries import Seal
from studylock.specs.errors import some
from studylock.specs.lock import Lock
from studylock.specs.protocol import Condition
from studylock.warehouse.ids import Ids


def data(material: Material) -> Blocks:
    facts, rows = ("subjects", "labels", "units", "benchmark_units"), []
    for name in material.protocol.datasets:
        targets = [Target(Condition(name, "", ""), fact) for fact in facts]
        numbers: list[Cell] = [
            Number(material.estimate(Pair(each)), Pair(each), places=0) for each in targets
        ]
        if not material.protocol.task(name).has_labels:
            numbers[facts.index("labels")] = None
        read = material.warehouse.db.execute(
            "SELECT path FROM evidence.sources WHERE dataset = ? ORDER BY 1", [name]
        )
        paths = [path for (path,) in read.fetchall()]
        origin = paths[0] if len(paths) == 1 else f"{len(paths)} files" if paths else "logs"
        rows.append([name, origin, *numbers])
    columns = ["Dataset", "Source", "Subjects", "Labels", "Units", "Benchmark"]
    yield Table(
        "datasets",
        "Datasets",
        "With no subject field, each unit counts as a subject."
        + " Units and subjects are numbered here; the view `ids` has their ids."
        * bool(material.ids.hidden),
        columns,
        list(rows),
    )
    cleaning: list[list[Cell]] = [
        [row["dataset"], row["rule"], Number(row["count"], places=0)]
        for row in material.warehouse.rows("FROM cleaning WHERE rule <> 'units kept' ORDER BY ALL")
    ]
    yield Table(
        "cleaning", "What each cleaning rule did", "", ["Dataset", "Rule", "Count"], cleaning, True
    )


def protocol(material: Material) -> Blocks:
    terms, lock = material.protocol, material.workspace.lock
    events: list[list[Cell]] = [
        [entry.at, *_event(lock, at, material.ids), entry.hash[:12]]
        for at, entry in enumerate(lock.entries)
    ]
    caption = (
        "The times are the author's own. Only a public commit history can show that they are true."
    )
    yield Table(
        "timeline", "Timeline", caption, ["Time (UTC)", "Event", "Detail", "Hash"], events, raw=True
    )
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
        list(_analyses(material)),
    )


def _event(lock: Lock, at: int, ids: Ids) -> list[str]:
    entry = lock.entries[at]
    where = ", on a branch" * bool(entry.replays)
    if isinstance(entry, Seal):
        what = "New version sealed" if entry.origin else "Sealed"
        return [what + where, f"{entry.stage} as {entry.content[:12]}"]
    version = lock.version_at(entry.id)
    assert version
    if not at:
        existed = f", when {some(version.inputs_existed)} already existed"
        return ["Frozen", "version 1" + existed * bool(version.inputs_existed)]
    if lock.ancestry.parents[at][1:]:
        why = version.reason or "It keeps every change of both branches."
        return ["Merged" + where, f"version {version.number}: {why}"]
    changes = [
        f"{c.term}: "
        + " to ".join(
            json.dumps(ids.term(c.term, v), ensure_ascii=False)[:80] for v in (c.before, c.after)
        )
        for c in version.changes
    ]
    changes += [f"{path} imported again" for path in version.inputs_changed]
    timing = "after evidence existed" if version.evidence_existed else "before any evidence"
    detail = f"version {version.number}, {timing}: {version.reason} ({'; '.join(changes)})"
    return ["Amended" + where, detail]


def _analyses(material: Material) -> Iterator[list[Cell]]:
    lock = material.workspace.lock
    for name, analysis in material.protocol.analyses.items():
        current = lock.versions[-1].analyses[name]
        inherited = {
            step.after.head
            for step in lock.steps
            if step.before.versions[-1].analyses.get(name) == current
        }
        having = (each for each in lock.versions if each.analyses.get(name) == current)
        since = [each for each in having if each.id not in inherited][-1]
        when = f"version {since.number}" + ", after decisions existed" * bool(
            since.decisions_existed
        )
        status = described(analysis.status, _follows_a_log(material, analysis))
        yield [name, analysis.kind, str(status).replace("_", " "), when, current[:12]]


def _follows_a_log(material: Material, analysis: Analysis) -> bool:
    protocol = material.protocol
    if isinstance(analysis, Differences):
        conditions = [
            c for names in analysis.pairs for pair in protocol.pairs(*names) for c in pair
        ]
    else:
        conditions = protocol.conditions
    if isinstance(analysis, Narrowed):
        conditions = [c for c in conditions if takes_in(protocol, analysis, c.dataset)]
    return material.context.statuses.plan_after_log(Pair(Target(c, "")) for c in conditions)


def gates(material: Material) -> Blocks:
    rows: list[list[Cell]] = [
        [
            gate.gate,
            gate.status.replace("_", " "),
            gate.tally if gate.examined else None,
            gate.statement,
        ]
        for gate in material.audit.gates
    ]
    yield Table(
        "gates", "What each gate examined", "", ["Gate", "Status", "Examined", "Holds when"], rows
    )
    rules: list[list[Cell]] = [
        [gate.gate, rule.name, rule.statement]
        for gate in material.audit.gates
        for rule in gate.rules
    ]
    yield Table(
        "rules",
        "Every rule that was applied",
        "",
        ["Gate", "Rule", "Statement"],
        rules,
        True,
        raw=True,
    )
    context = material.context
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
        raw=True,
    )
