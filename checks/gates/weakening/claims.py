"""How a claim, a table or a manuscript asks for less than it did."""

import re
from collections.abc import Iterator

from studylock.checks.claims.mapping import mapped_or_nothing
from studylock.checks.gates.weakening.loss import Loss
from studylock.checks.manuscripts.claimed import Manuscripts
from studylock.checks.manuscripts.sections import is_marked
from studylock.specs.claim_files import Stated
from studylock.specs.claims import ManuscriptTable
from studylock.specs.protocol import Protocol

FREE = ("id", "printed", "digits", "anchor", "n", "status", "note", "expect", "percent")
"""The keys that do not say which number a claim is about."""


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
            yield from [Loss(names, "it mapped to other evidence")] * new.blocking
        elif _is_marked(before, old) and not _is_marked(now, new):
            # Moving a marker takes the numbers around a claim out of the audit.
            yield Loss(
                names if old.claim.anchor else old.within[:1], "it no longer in a marked section"
            )
    tables = {each.claim.id: each.claim.table for each in before.written.tables}
    for each in (each.claim for each in now.written.tables if each.claim.id in tables):
        yield from (Loss((each.id,), loss) for loss in _loosened(tables[each.id], each.table))
    bold = [{t.stated.claim.id for t in m.tables if t.has_bold} for m in (before, now)]
    unsaid = {each.claim.id for each in now.written.tables if not each.claim.table.bold}
    yield from (Loss((name,), "its bold gone") for name in sorted(unsaid & bold[0] - bold[1]))
    ignored = {each.path: set(each.ignore or []) for each, _ in now.written.manuscripts}
    for manuscript, _ in before.written.manuscripts:
        if manuscript.path not in ignored:
            yield Loss((manuscript.path,), "the manuscript removed")
        elif ignored[manuscript.path] - set(manuscript.ignore or []):
            yield Loss((manuscript.path,), "more of it ignored")


def _successors(
    before: Manuscripts, now: Manuscripts, then: Protocol, protocol: Protocol
) -> dict[str, Stated]:
    """A cell's id comes from its headings, so one that is renamed is known by its number."""

    def number(stated: Stated, under: Protocol) -> object:
        claim = stated.claim
        mean = claim.mean_of and tuple(
            found[name].claim.id if name in found else name for name in claim.mean_of
        )
        return frozenset(mapped_or_nothing(under, claim)), mean, claim.parsed and claim.parsed.form

    found, fresh = dict(now.claims.by_id), dict[object, list[Stated]]()
    for each in now.claims.claims:
        if each.shown_at and each.within and each.claim.id not in before.claims.by_id:
            fresh.setdefault(number(each, protocol), []).append(each)
    for old in sorted(before.claims.claims, key=lambda each: bool(each.claim.mean_of)):
        if fresh and old.claim.id not in found and (alike := fresh.get(number(old, then))):
            found[old.claim.id] = alike.pop(0)
    return found


def _is_marked(manuscripts: Manuscripts, stated: Stated) -> bool:
    return any(is_marked(manuscripts.documents, each) for each in manuscripts.spots(stated))


def _loosened(old: ManuscriptTable, new: ManuscriptTable) -> Iterator[str]:
    def theirs(table: ManuscriptTable) -> set[tuple[str, int]]:
        headings = [*(table.rows or {}).items(), *table.columns.items()]
        return {(name, at) for name, keys in headings for at, each in enumerate(keys) if not each}

    def ranked(table: ManuscriptTable) -> set[tuple[str, str]]:
        headings = [*(table.rows or {}).items(), *table.columns.items()]
        return {(name, e.bold) for name, keys in headings for e in keys if e and e.bold}

    for name, _ in sorted(theirs(new) - theirs(old)):
        renamed = (
            len(theirs(new)) <= len(theirs(old)) and name not in (old.rows or {}) | old.columns
        )
        yield from [f"{name!r} newly declared someone else's"] * (not renamed)
    kept = new.bold == old.bold or old.bold == "unchecked" or (not old.bold and new.bold == "best")
    if not kept or ranked(new) != ranked(old) or set(new.unranked or ()) - set(old.unranked or ()):
        yield "its bold checked otherwise, or less"


def _weakened(old: Stated, new: Stated, successors: dict[str, Stated]) -> str | None:
    if old.blocking and not new.blocking:
        return "it no longer blocking"
    stated = [(e.claim.anchor or e.shown_at, e.claim.n, e.claim.status) for e in (old, new)]
    if any(a and not b for a, b in zip(*stated, strict=True)):
        return "its anchor, n or status removed"
    headers = [e.claim.anchor.header if e.claim.anchor else e.shown_at for e in (old, new)]
    if headers[0] and not headers[1]:
        return "its header removed"
    if new.claim.digits is not None:
        if old.claim.digits is None:
            return "it only exported"
        if new.claim.digits < old.claim.digits:
            return f"fewer digits: {old.claim.digits} became {new.claim.digits}"
    was, is_ = (each.claim.resolved(*FREE) for each in (old, new))
    if old.claim.mean_of:
        was["mean_of"] = [successors[n].claim.id for n in old.claim.mean_of if n in successors]
    first, second = old.claim.parsed, new.claim.parsed
    # Naming the model of a single number changes nothing. Naming one of several narrows the claim.
    single = first and first.form != "range" and not old.claim.across
    harmless = {
        "sum_of",
        "difference_of",
        *(("interval", "spread") if first and second and first.form != second.form else ()),
        *(("dataset", "model", "representation") if single else ()),
    }
    named = (
        {"dataset", "model", "representation"} if single and old.claim.id != new.claim.id else ()
    )
    if (
        any(is_.get(key) != value for key, value in was.items() if key not in named)
        or is_.keys() - was.keys() - harmless
    ):
        return "it mapped to other evidence"
    if first and second:
        if second.form == "ratio" and first.form == "number":
            return None
        if "bound" in (first.form, second.form):
            [(low, high), *_], [(new_low, new_high), *_] = (
                p.bounds("nearest") for p in (first, second)
            )
            wider = new_low < low or new_high > high
            return (
                f"a looser bound: {old.claim.printed} became {new.claim.printed}" if wider else None
            )
        if first.form not in ("number", second.form):
            return f"another form: {old.claim.printed} became {new.claim.printed}"
        coarser = any(b.step > a.step for a, b in zip(first.numbers, second.numbers, strict=False))
        if re.search(r"[0-9]e|10\^", str(old.claim.printed)):  # its power moves with its value
            digits = [len(each.numbers[0].shown.as_tuple().digits) for each in (first, second)]
            coarser &= digits[1] < digits[0]
        if len(second.numbers) < len(first.numbers) or coarser:
            return f"fewer digits: {old.claim.printed} became {new.claim.printed}"
    return None
