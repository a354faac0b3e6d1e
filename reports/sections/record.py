"""The sections that show what was frozen, recorded and checked."""

import json

from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.planned import covers_dataset
from studylock.pipeline.scores.status import described
from studylock.pipeline.scores.targets import Target
from studylock.reports.blocks import Blocks, Cell, Number, Table
from studylock.reports.material import Material
from studylock.specs.analyses import Analysis, Differences, Narrowed
from studylock.specs.entries import MadeBy, Seal, Waiver
from studylock.specs.errors import some
from studylock.specs.lock import Lock
from studylock.specs.protocol import Condition
from studylock.warehouse.ids import Ids


def data(material: Material) -> Blocks:
    has_subjects = all(map(material.protocol.has_subjects, material.datasets))
    caption = "" if has_subjects else "With no subject field, each unit counts as a subject."
    if material.ids.hidden:
        caption += " Units and subjects have aliases here; the view `ids` has their ids."
    columns = ["Dataset", "Source", "Subjects", "Labels", "Units", "Benchmark"]
    table = Table("datasets", "Datasets", caption, columns)
    for name in material.protocol.datasets:
        sizes: dict[str, Cell] = {}
        for fact in "subjects", "labels", "units", "benchmark_units":
            target = Target(Condition(name, "", ""), fact)
            sizes[fact] = Number(material.estimate(target), Pair(target), places=0)
        if not material.protocol.task(name).has_labels:
            sizes["labels"] = None
        query = "SELECT path FROM evidence.sources WHERE dataset = ? ORDER BY 1"
        paths = [path for (path,) in material.warehouse.db.execute(query, [name]).fetchall()]
        source = f"{len(paths)} files" if paths else "logs"
        table.add(name, paths[0] if len(paths) == 1 else source, *sizes.values())
    yield table

    columns = ["Dataset", "Rule", "Count"]
    table = Table("cleaning", "What each cleaning rule did", "", columns, folded=True)
    for row in material.warehouse.rows("FROM cleaning WHERE rule <> 'units kept' ORDER BY ALL"):
        table.add(row["dataset"], row["rule"], Number(row["count"], places=0))
    yield table


def protocol(material: Material) -> Blocks:
    terms, lock = material.protocol, material.workspace.lock
    caption = (
        "The times are the author's own. Only a verified time stamp, or a public commit history, "
        "can show that they are true."
    )
    columns = ["Time (UTC)", "Event", "Detail", "Hash"]
    table = Table("timeline", "Timeline", caption, columns, raw=True)
    for index, entry in enumerate(lock.entries):
        table.add(entry.at, *_event(lock, index, material.ids), entry.hash[:12])
    yield table

    caption = f"This protocol extends {terms.extends}." if terms.extends else ""
    table = Table("deviations", "Deviations", caption, ["Name", "Reason", "Terms"])
    for name, deviation in terms.deviations.items():
        table.add(name, deviation.reason, ", ".join(deviation.terms or []) or None)
    yield table

    caption = (
        "Inferred: settled by matching a published number. Ours: chosen with nothing to match."
    )
    table = Table("conventions", "What the source left open", caption, ["Name", "Basis", "Choice"])
    for name, convention in terms.conventions.items():
        table.add(name, convention.basis, convention.note)
    yield table
    yield _analyses(material)


def _event(lock: Lock, index: int, ids: Ids) -> list[str]:
    entry = lock.entries[index]
    where = ", on a branch" if entry.replays else ""
    if isinstance(entry, Seal):
        what = "New version sealed" if entry.origin else "Sealed"
        return [what + where, f"{entry.stage} as {entry.content[:12]}"]
    if isinstance(entry, Waiver):
        return ["Waived" + where, f"{entry.rule}: {entry.reason}"]
    if isinstance(entry, MadeBy):
        why = f", with the same log: {entry.reason}" if entry.reason else ""
        return ["Code sealed" + where, some(entry.hashes) + why]
    version = lock.version_at(entry.id)
    assert version
    if index == 0:
        existed = f", when {some(version.inputs_existed)} already existed"
        return ["Frozen", f"version 1{existed}" if version.inputs_existed else "version 1"]
    if len(lock.ancestry.parents[index]) > 1:
        why = version.reason or "It keeps every change of both branches."
        return ["Merged" + where, f"version {version.number}: {why}"]
    changes = []
    for change in version.changes:
        values = (ids.term(change.term, value) for value in (change.before, change.after))
        before, after = (json.dumps(value, ensure_ascii=False)[:80] for value in values)
        changes.append(f"{change.term}: {before} to {after}")
    changes += [f"{path} imported again" for path in version.inputs_changed]
    timing = "after evidence existed" if version.evidence_existed else "before any evidence"
    detail = f"version {version.number}, {timing}: {version.reason} ({'; '.join(changes)})"
    return ["Amended" + where, detail]


def _analyses(material: Material) -> Table:
    columns = ["Name", "Kind", "Declared as", "Frozen since", "Hash"]
    table = Table("analyses", "Analyses", "Each is frozen with a hash of its own.", columns)
    lock = material.workspace.lock
    for name, analysis in material.protocol.analyses.items():
        current = lock.versions[-1].analyses[name]
        inherited = {
            step.after.head
            for step in lock.steps
            if step.before.versions[-1].analyses.get(name) == current
        }
        having = (version for version in lock.versions if version.analyses.get(name) == current)
        since = [version for version in having if version.id not in inherited][-1]
        when = f"version {since.number}"
        if since.decisions_existed:
            when += ", after decisions existed"
        status = described(analysis.status, _planned_after_log(material, analysis))
        table.add(name, analysis.kind, str(status).replace("_", " "), when, current[:12])
    return table


def _planned_after_log(material: Material, analysis: Analysis) -> bool:
    protocol = material.protocol
    conditions = protocol.conditions
    if isinstance(analysis, Differences):
        pairs = (pair for names in analysis.pairs for pair in protocol.pairs(*names))
        conditions = [condition for pair in pairs for condition in pair]
    return material.context.statuses.plan_after_log(
        Pair(Target(condition, ""))
        for condition in conditions
        if not isinstance(analysis, Narrowed)
        or covers_dataset(protocol, analysis, condition.dataset)
    )


def gates(material: Material) -> Blocks:
    columns = ["Gate", "Status", "Examined", "Holds when"]
    table = Table("gates", "What each gate examined", "", columns)
    columns = ["Gate", "Rule", "Statement"]
    rules = Table("rules", "Every rule that was applied", "", columns, folded=True, raw=True)
    for gate in material.audit.gates:
        examined = gate.tally if gate.examined else None
        table.add(gate.gate, gate.status.replace("_", " "), examined, gate.statement)
        for rule in gate.rules:
            rules.add(gate.gate, rule.name, rule.statement)
    yield table
    yield rules

    context, caption = material.context, "Under evidence/. A hash covers content, not bytes."
    columns = ["File", "Rows", "Hash"]
    table = Table("artifacts", "Artifacts", caption, columns, folded=True, raw=True)
    for stage in context.workspace.plan.stages:
        for name in stage.tables:
            path = f"{stage.name}/{stage.fingerprint[:12]}/{name}.parquet"
            size = Number(context.loaded_rows(stage, name), places=0)
            table.add(path, size, (context.loaded_hash(stage, name) or "")[:16])
    yield table
