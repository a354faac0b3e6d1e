"""The section that sets each printed number beside its recomputed value."""

from collections.abc import Mapping

from studylock.checks.claims.outcome import Outcome
from studylock.checks.claims.queries import shown
from studylock.checks.manuscripts.headings import JOINT
from studylock.reports.blocks import Blocks, Cell, Figure, Number, Table
from studylock.reports.html import charts
from studylock.reports.material import Material
from studylock.reports.terminal.verdict import VERDICTS

DRAWN_CLAIMS = 40


def claims(material: Material) -> Blocks:
    order = list(VERDICTS)
    outcomes = sorted(material.audit.outcomes, key=lambda each: order.index(each.verdict))
    places = _in_reading_order(material)
    rank = {name: at for at, name in enumerate(places)}
    own = [each for each in material.audit.outcomes if not each.stated.published]
    own.sort(key=lambda each: rank.get(each.stated.claim.id, len(rank)))
    published = [each for each in outcomes if each.stated.published]
    comparable = [
        each for each in published if each.verdict in order[: order.index("not_comparable")]
    ]
    whose = f"From {material.context.claims.source}." if material.context.claims.source else ""
    yield _claim_table(
        "own-claims",
        "This study's claims",
        "In the order in which a reader meets them." * bool(places),
        own,
        where=places,
    )
    yield Table(
        "unchecked",
        "Someone else's numbers",
        "They stand in tables that the claims bind, and nothing here checks them.",
        ["Table", "Row", "Column", "Printed"],
        [
            [
                each.table,
                *(
                    JOINT.join(box.text for box in side)
                    for side in (each.slot.beside, each.slot.over)
                ),
                each.spot.text,
            ]
            for each in material.context.manuscripts.theirs
        ],
        True,
    )
    table = _claim_table("published-claims", "Published numbers beside ours", whose, comparable)
    yield table
    shares = [
        each
        for each in comparable
        if each.stated.claim.parsed
        and each.stated.claim.parsed.form in ("number", "interval")
        and len(each.pairs) == 1
        and not (each.pairs[0].other or each.stated.claim.spread)
        and each.pairs[0].target.metric
        in ("accuracy", "macro_f1", "recall", "subject_mean", "subject_worst")
    ]
    if shares:
        caption = "Bars are the published intervals, where there are any."
        yield Figure(
            "published",
            "Ours against the published values",
            caption,
            {"all": _against(material, shares[:DRAWN_CLAIMS])},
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


def _in_reading_order(material: Material) -> dict[str, str]:
    """The place of each claim that a manuscript prints, document by document."""
    manuscripts, found = material.context.manuscripts, []
    readings: dict[int, int] = {}
    for outcome in material.audit.outcomes:
        for spot in list(manuscripts.spots(outcome.stated))[:1]:
            document = readings.setdefault(id(spot.reading), len(readings))
            place = f"{spot.place.path.name}:{spot.place.line}"
            found.append((document, spot.span.start, outcome.stated.claim.id, place))
    return {name: place for _, _, name, place in sorted(found)}


def _claim_table(
    name: str,
    title: str,
    caption: str,
    outcomes: list[Outcome],
    folded: bool = False,
    where: Mapping[str, str] = {},
) -> Table:
    def row(each: Outcome) -> list[Cell]:
        claim = each.stated.claim
        ours = Number(
            each.score.estimate,
            next(iter(each.pairs), None),
            each.status,
            claim=claim.id,
            shown=each.recomputed,
            interval_problem=each.score.interval_problem,
        )
        verdict = (each.verdict or "").replace("_", " ") or None
        return [
            where.get(claim.id),
            claim.id,
            each.printed,
            ours if each.recomputed else None,
            verdict,
            each.unmapped or each.detail if each.verdict else None,
            each.evidence,
            claim.note,
        ]

    columns = ["Where", "Claim", "Printed", "Recomputed", "Verdict", "Why", "Evidence", "Note"]
    return Table(name, title, caption, columns, [row(each) for each in outcomes], folded)


def _against(material: Material, outcomes: list[Outcome]) -> str:
    once = {each.pairs[0].target: each for each in reversed(outcomes)}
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
                    or [
                        f"#{shown(material.ids, t).target.subject}".replace("##", "#")
                        if t.subject
                        else t.metric.removeprefix("subject_")
                    ]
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
        "published",
        material.title("Published and ours", [], *targets),
        names,
        sides,
        "score",
        spans,
    )
