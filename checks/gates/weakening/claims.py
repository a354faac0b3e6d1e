"""How a claim, a table or a manuscript asks for less than it did."""

import re
from collections.abc import Iterator

from studylock.checks.claims.mapping import mapped_or_nothing
from studylock.checks.gates.weakening.loss import Loss
from studylock.checks.manuscripts.claimed import Manuscripts
from studylock.checks.manuscripts.sections import is_marked
from studylock.specs.claim_files import Stated
from studylock.specs.claims import Claim, Heading, ManuscriptTable
from studylock.specs.protocol import Protocol

PRESENTATION = ("id", "printed", "digits", "anchor", "n", "status", "note", "expect", "percent")
"""The keys that do not say which number a claim is about."""
CONDITION_KEYS = {"dataset", "model", "representation"}


def lost_claims(
    before: Manuscripts, now: Manuscripts, then: Protocol, protocol: Protocol
) -> Iterator[Loss]:
    successors = _successors(before, now, then, protocol)
    for old in before.claims.claims:
        names, new = (old.claim.id, *old.within), successors.get(old.claim.id)
        if not new:
            yield Loss(names, "it removed")
        elif loss := _weakened(old, new, successors):
            yield Loss(names, loss)
        elif not mapped_or_nothing(then, old.claim) <= mapped_or_nothing(protocol, new.claim):
            if new.blocking:
                yield Loss(names, "it mapped to other evidence")
        elif _is_marked(before, old) and not _is_marked(now, new):
            # Moving a marker takes the numbers around a claim out of the audit.
            excusable = names if old.claim.anchor else old.within[:1]
            yield Loss(excusable, "it no longer in a marked section")
    old_tables = {stated.claim.id: stated.claim.table for stated in before.written.tables}
    for stated in now.written.tables:
        if stated.claim.id in old_tables:
            for loss in _loosened(old_tables[stated.claim.id], stated.claim.table):
                yield Loss((stated.claim.id,), loss)
    had_bold = {table.stated.claim.id for table in before.tables if table.has_bold}
    has_bold = {table.stated.claim.id for table in now.tables if table.has_bold}
    no_bold_key = {stated.claim.id for stated in now.written.tables if not stated.claim.table.bold}
    for name in sorted(no_bold_key & (had_bold - has_bold)):
        yield Loss((name,), "its bold gone")
    listed = {manuscript.path: manuscript for manuscript, _ in now.written.manuscripts}
    for manuscript, _ in before.written.manuscripts:
        if manuscript.path not in listed:
            yield Loss((manuscript.path,), "the manuscript removed")
        elif set(listed[manuscript.path].ignore or []) - set(manuscript.ignore or []):
            yield Loss((manuscript.path,), "more of it ignored")
        elif manuscript.pdf and not listed[manuscript.path].pdf:
            yield Loss((manuscript.path,), "its PDF no longer compared")


def _successors(
    before: Manuscripts, now: Manuscripts, then: Protocol, protocol: Protocol
) -> dict[str, Stated]:
    """Each earlier claim as it is now. A cell whose headings changed is matched by its number."""

    def number(stated: Stated, under: Protocol) -> object:
        claim = stated.claim
        mean = claim.mean_of and tuple(
            successors[name].claim.id if name in successors else name for name in claim.mean_of
        )
        return frozenset(mapped_or_nothing(under, claim)), mean, claim.parsed and claim.parsed.form

    successors, new_cells = dict(now.claims.by_id), dict[object, list[Stated]]()
    for new in now.claims.claims:
        if new.shown_at and new.within and new.claim.id not in before.claims.by_id:
            new_cells.setdefault(number(new, protocol), []).append(new)
    for old in sorted(before.claims.claims, key=lambda stated: bool(stated.claim.mean_of)):
        if not new_cells or old.claim.id in successors:
            continue
        if alike := new_cells.get(number(old, then)):
            successors[old.claim.id] = alike.pop(0)
    return successors


def _is_marked(manuscripts: Manuscripts, stated: Stated) -> bool:
    return any(is_marked(manuscripts.documents, spot) for spot in manuscripts.spots(stated))


def _headings(table: ManuscriptTable) -> Iterator[tuple[str, int, Heading | None]]:
    """The keys of each row and column, one set for each number in its cells."""
    for name, parts in [*(table.rows or {}).items(), *table.columns.items()]:
        for index, keys in enumerate(parts):
            yield name, index, keys


def _loosened(old: ManuscriptTable, new: ManuscriptTable) -> Iterator[str]:
    before = {(name, index) for name, index, keys in _headings(old) if not keys}
    now = {(name, index) for name, index, keys in _headings(new) if not keys}
    for name, _ in sorted(now - before):
        renamed = len(now) <= len(before) and name not in (old.rows or {}) | old.columns
        if not renamed:
            yield f"{name!r} newly declared someone else's"
    if set(new.ignore or ()) - set(old.ignore or ()):
        yield "more of its caption ignored"
    old_bold = {(name, keys.bold) for name, _, keys in _headings(old) if keys and keys.bold}
    new_bold = {(name, keys.bold) for name, _, keys in _headings(new) if keys and keys.bold}
    kept = new.bold == old.bold or old.bold == "unchecked" or (not old.bold and new.bold == "best")
    if not kept or new_bold != old_bold or set(new.unranked or ()) - set(old.unranked or ()):
        yield "its bold checked otherwise, or less"


def _weakened(old: Stated, new: Stated, successors: dict[str, Stated]) -> str | None:
    if old.blocking and not new.blocking:
        return "it no longer blocking"
    old_keys = old.claim.anchor or old.shown_at, old.claim.n, old.claim.status
    new_keys = new.claim.anchor or new.shown_at, new.claim.n, new.claim.status
    if any(before and not now for before, now in zip(old_keys, new_keys, strict=True)):
        return "its anchor, n or status removed"
    old_header = old.claim.anchor.header if old.claim.anchor else old.shown_at
    new_header = new.claim.anchor.header if new.claim.anchor else new.shown_at
    if old_header and not new_header:
        return "its header removed"
    if new.claim.digits is not None:
        if old.claim.digits is None:
            return "it only exported"
        if new.claim.digits < old.claim.digits:
            return f"fewer digits: {old.claim.digits} became {new.claim.digits}"
    if _is_remapped(old.claim, new.claim, successors):
        return "it mapped to other evidence"
    return _less_precise(old.claim, new.claim)


def _is_remapped(old: Claim, new: Claim, successors: dict[str, Stated]) -> bool:
    before, now = old.resolved(*PRESENTATION), new.resolved(*PRESENTATION)
    if old.mean_of:
        before["mean_of"] = [
            successors[name].claim.id for name in old.mean_of if name in successors
        ]
    may_add, may_change = {"sum_of", "difference_of"}, set[str]()
    if old.parsed and new.parsed and old.parsed.form != new.parsed.form:
        may_add |= {"interval", "spread"}
        if new.among == "units":  # which leaves the estimate as it was
            may_add.add("among")
    # Naming the model of a single number changes nothing. Naming one of several narrows the claim.
    if old.parsed and old.parsed.form != "range" and not old.across:
        may_add |= CONDITION_KEYS
        if old.id != new.id:
            may_change = CONDITION_KEYS
    changed = {key for key, value in before.items() if now.get(key) != value}
    return bool(changed - may_change or now.keys() - before.keys() - may_add)


def _less_precise(old: Claim, new: Claim) -> str | None:
    before, now = old.parsed, new.parsed
    if not (before and now) or (before.form, now.form) == ("number", "ratio"):
        return None
    change = f"{old.printed} became {new.printed}"
    if "bound" in (before.form, now.form):
        (low, high), (new_low, new_high) = before.bounds("nearest")[0], now.bounds("nearest")[0]
        return f"a looser bound: {change}" if new_low < low or new_high > high else None
    if before.form not in ("number", now.form):
        return f"another form: {change}"
    pairs = zip(before.numbers, now.numbers, strict=False)
    coarser = any(new_number.step > old_number.step for old_number, new_number in pairs)
    if re.search(r"[0-9]e|10\^", str(old.printed)):  # the exponent moves with the value
        old_digits = before.numbers[0].shown.as_tuple().digits
        coarser &= len(now.numbers[0].shown.as_tuple().digits) < len(old_digits)
    if len(now.numbers) < len(before.numbers) or coarser:
        return f"fewer digits: {change}"
    return None
