"""The section that sets each printed number beside its recomputed value."""

from collections.abc import Mapping
from dataclasses import replace

from studylock.checks.claims.outcome import Outcome
from studylock.checks.claims.queries import shown
from studylock.checks.manuscripts.headings import JOINT
from studylock.pipeline.scores.targets import Target
from studylock.reports.blocks import Amount, Blocks, Figure, Number, Table
from studylock.reports.html import charts
from studylock.reports.material import Material
from studylock.reports.terminal.verdict import VERDICTS
from studylock.specs.printed import Printed

DRAWN_CLAIMS = 40
DRAWN_METRICS = ("accuracy", "macro_f1", "recall", "subject_mean", "subject_worst")
UNCOMPARED = {  # a title and a caption, by verdict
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


def claims(material: Material) -> Blocks:
    places = _in_reading_order(material)
    rank = {name: i for i, name in enumerate(places)}
    own = [outcome for outcome in material.audit.outcomes if not outcome.stated.published]
    own.sort(key=lambda outcome: rank.get(outcome.stated.claim.id, len(rank)))
    caption = "In the order in which a reader meets them." if places else ""
    yield _claim_table("own-claims", "This study's claims", caption, own, places)

    caption = "They stand in tables that the claims bind, and nothing here checks them."
    columns = ["Table", "Row", "Column", "Printed"]
    table = Table("unchecked", "Someone else's numbers", caption, columns, folded=True)
    for number in material.context.manuscripts.cited_numbers:
        sides = number.slot.row_headings, number.slot.column_headings
        headings = (JOINT.join(box.text for box in side) for side in sides)
        table.add(
            number.table,
            *headings,
            Amount.of(number.spot.text, Printed.try_parse(number.spot.text)),
        )
    yield table

    published = [outcome for outcome in material.audit.outcomes if outcome.stated.published]
    published.sort(
        key=lambda outcome: (outcome.verdict != "differs", [*VERDICTS].index(outcome.verdict))
    )
    compared = [outcome for outcome in published if outcome.verdict not in UNCOMPARED]
    caption = f"From {material.context.claims.source}." if material.context.claims.source else ""
    yield _claim_table("published-claims", "Published numbers beside ours", caption, compared)
    if drawn := list(filter(_is_drawable, compared))[:DRAWN_CLAIMS]:
        caption = "Bars are the published intervals, where there are any."
        panels = {"all": _published_panel(material, drawn)}
        yield Figure("published", "Ours against the published values", caption, panels)
    for verdict, (title, caption) in UNCOMPARED.items():
        name = f"published-{verdict or 'unjudged'}".replace("_", "-")
        outcomes = [outcome for outcome in published if outcome.verdict == verdict]
        yield replace(_claim_table(name, title, caption, outcomes), folded=True)


def _in_reading_order(material: Material) -> dict[str, str]:
    """The place of each claim that a manuscript prints, document by document."""
    places = []
    documents: dict[int, int] = {}
    for outcome in material.audit.outcomes:
        for spot in list(material.context.manuscripts.spots(outcome.stated))[:1]:
            document = documents.setdefault(id(spot.reading), len(documents))
            place = f"{spot.place.path.name}:{spot.place.line}"
            places.append((document, spot.span.start, outcome.stated.claim.id, place))
    return {name: place for _, _, name, place in sorted(places)}


def _claim_table(
    name: str, title: str, caption: str, outcomes: list[Outcome], places: Mapping[str, str] = {}
) -> Table:
    columns = ["Where", "Claim", "Printed", "Recomputed", "Verdict", "Why", "Evidence", "Note"]
    table = Table(name, title, caption, columns, listed_by="Verdict")
    for outcome in outcomes:
        claim = outcome.stated.claim
        table.add(
            places.get(claim.id),
            claim.id,
            Amount.of(outcome.printed, claim.parsed),
            recomputed(outcome),
            outcome.verdict.replace("_", " ") if outcome.verdict else None,
            (outcome.unmapped or outcome.detail) if outcome.verdict else None,
            outcome.evidence,
            claim.note,
        )
    return table


def recomputed(outcome: Outcome) -> Number | None:
    if not outcome.recomputed:
        return None
    return Number(
        outcome.score.estimate,
        next(iter(outcome.pairs), None),
        outcome.status,
        claim=outcome.stated.claim.id,
        shown=outcome.recomputed,
        interval_problem=outcome.score.interval_problem,
    )


def _is_drawable(outcome: Outcome) -> bool:
    """Whether it claims a single score from 0 to 1, with or without an interval."""
    claim, pairs = outcome.stated.claim, outcome.pairs
    if not claim.parsed or claim.spread or len(pairs) != 1 or pairs[0].other:
        return False
    return claim.parsed.form in ("number", "interval") and pairs[0].target.metric in DRAWN_METRICS


def _published_panel(material: Material, outcomes: list[Outcome]) -> str:
    first_claims = {outcome.pairs[0].target: outcome for outcome in reversed(outcomes)}
    targets = list(reversed(first_claims))
    several_datasets = len({target.condition.dataset for target in targets}) > 1
    names, printed = [], []
    for target in targets:
        name = f"{target.condition.name} {_about(material, target)}"
        names.append(f"{target.condition.dataset} {name}" if several_datasets else name)
        if parsed := first_claims[target].stated.claim.parsed:
            printed.append([float(number.value) for number in parsed.numbers])
    sides = {
        "published": [numbers[0] for numbers in printed],
        "ours": [first_claims[target].values[0] for target in targets],
    }
    spans = [[numbers[min(i, len(numbers) - 1)] for numbers in printed] for i in (1, 2)]
    title = material.title("Published and ours", targets=targets)
    return charts.pairs("published", title, names, sides, "score", spans)


def _about(material: Material, target: Target) -> str:
    if target.labels:
        return " ".join(target.labels)
    if target.subject:
        return f"subject {shown(material.ids, target).target.subject}"
    return target.metric.removeprefix("subject_")
