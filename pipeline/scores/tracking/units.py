"""What a new version of a tracked log must leave alone: its units, truths and attributes."""

from collections import Counter
from typing import TYPE_CHECKING

from studylock.specs.errors import Unaccounted, some

if TYPE_CHECKING:
    import pyarrow as pa

FOLDED = ["unit", "run", "fold"]


def require_rows_in_place(paths: str, before: "pa.Table", after: "pa.Table") -> None:
    """With no ids, versions are paired by position, so the rows must keep their order."""
    old, new = (
        dict(zip(*rows.select(["unit", "truth"]).to_pydict().values(), strict=True))
        for rows in (before, after)
    )
    differing = sum(new.get(unit, truth) != truth for unit, truth in old.items())
    # Relabelling changes how often each truth occurs, and shuffling does not.
    relabelled = (Counter(old.values()) - Counter(new.values())).total()
    explained = 2 * relabelled + len(old) // 20 if relabelled and len(old) == len(new) else 0
    if differing > explained:
        raise Unaccounted(
            f"{paths}: {differing:,} rows have another truth than the row in their place had, so "
            "its rows have moved. Put them in their old order, or give the log `fields.unit`",
            "a tracked log with no `unit` must keep its rows in their order",
        )


def changed_attributes(before: "pa.Table", after: "pa.Table") -> str | None:
    """How the units' attributes have changed, if they have."""
    old, new = _attribute_rows(before), _attribute_rows(after)
    if not (differing := old ^ new):
        return None
    shared = set.intersection(*({unit for unit, _, _ in rows} for rows in (old, new, differing)))
    if not shared:
        return "its units have changed"
    names = some(sorted({attribute for _, attribute, _ in differing}))
    return f"{len(shared):,} of its units have another {names}"


def _attribute_rows(attributes: "pa.Table") -> set[tuple[str, str, str]]:
    rows = attributes.to_pylist()
    return {(row["unit"], row["attribute"] or "", (row["value"] or "").lower()) for row in rows}


def moved(before: "pa.Table", after: "pa.Table") -> str | None:
    """How the units, their truths, subjects, weights and folds have changed, if they have."""
    frozen = ["unit", "truth", "subject", "sample_weight"]
    old, new = (
        rows.select(frozen)
        .group_by(frozen)
        .aggregate([])
        .to_pandas()
        .set_index("unit")
        .astype(object)
        for rows in (before, after)
    )
    both = old.fillna("").join(new.fillna("").add_suffix("_now"), how="inner")
    counts = {
        "dropped": len(old.index.difference(new.index)),
        "added": len(new.index.difference(old.index)),
        "with another truth": (both["truth"] != both["truth_now"]).sum(),
        "with another subject": (both["subject"] != both["subject_now"]).sum(),
        "with another weight": (both["sample_weight"] != both["sample_weight_now"]).sum(),
        "in another fold": len(_refolded(before, after)),
    }
    parts = [f"{count:,} {what}" for what, count in counts.items() if count]
    return f"its units have changed ({', '.join(parts)})" if parts else None


def _refolded(before: "pa.Table", after: "pa.Table") -> set[str]:
    """In a repeated k-fold, a unit has a fold in each run."""
    if before["fold"].null_count == len(before):
        return set()
    old, new = (
        {(row["unit"], row["run"]): row["fold"] for row in rows.select(FOLDED).to_pylist()}
        for rows in (before, after)
    )
    return {unit for (unit, run), fold in old.items() if new.get((unit, run), fold) != fold}
