import pytest
from samples import audit_with, broken, edit

import studylock

CONTRADICTIONS = {
    "no count over 40 gives 0.81": ["{id: a, metric: accuracy, n: 40, printed: 0.81}"],
    "outside its interval": ["{id: a, metric: accuracy, printed: '0.80 [0.81, 0.90]'}"],
    "printed as 0.79 here and as 80% in a": [
        "{id: a, metric: accuracy, printed: 80%}",
        "{id: b, metric: accuracy, printed: 0.79}",
    ],
    "printed as 9 here and as eight": [
        "{id: a, metric: errors, printed: eight}",
        "{id: b, metric: errors, printed: 9}",
    ],
    "cannot be the sum": [
        "{id: a, metric: errors, printed: 8}",
        "{id: b, metric: correct, printed: 32}",
        "{id: c, metric: decisions, printed: 41, sum_of: [a, b]}",
    ],
    "cannot be the difference": [
        "{id: a, metric: recall, label: billing, printed: 0.786}",
        "{id: b, metric: recall, label: other, printed: 0.769}",
        "{id: c, metric: recall, label: billing, minus: {label: other}, printed: 0.019}",
    ],
}


@pytest.mark.parametrize("message", CONTRADICTIONS)
def test_a_contradiction_is_reported_in_published_claims_and_blocks_in_own(log, message):
    audit = audit_with(log, CONTRADICTIONS[message], "published")
    assert audit.passed
    assert any(message in each.message for each in audit.findings)
    assert ("claims", "arithmetic") in broken(audit_with(log, CONTRADICTIONS[message]))


def contradictions(study):
    return [
        each.message for each in studylock.audit(study).findings if "contradicts" in each.message
    ]


def test_the_paper_is_consistent_and_planted_errors_in_it_are_found():
    studylock.init("paper", from_study="jev-har")
    assert contradictions("paper") == []
    planted = {
        "0.1278 [": ("0.1281 [", "no count over 900"),
        "0.0507 [0.0428": ("0.0507 [0.0528", "outside its interval"),
        "| 0.6679": ("| 0.6682", "cannot be the difference"),
        "printed: 96": ("printed: 97", "cannot be the sum"),
        "wisdm  | 0.038\n": ("wisdm  | 0.039\n", "one quantity"),
        "0.291–0.300": ("0.291–0.302", "cannot be the range"),
    }
    for old, (new, _) in planted.items():
        edit("paper/claims.yaml", old, new)
    found = contradictions("paper")
    assert [message for _, message in planted.values() if message not in " ".join(found)] == []
