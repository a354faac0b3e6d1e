"""Papers as they are really written. Each case holds only if its control comes out the other way."""

import json
from pathlib import Path

import pytest
from generated_papers import trial
from papers import CASES, NEEDS_LATEX, compiled, lay_out

import studylock

BOTH_WAYS = [
    pytest.param(case, passes, id=name)
    for one in CASES
    for case, passes, name in (
        (one, one["passes"], one["name"]),
        (one | one["control"], not one["passes"], f"{one['name']}-control"),
    )
]


def comes_out_as_passing(study, case):
    if "bind" in case:
        draft = studylock.bind(study, study / f"p.{case['syntax']}", write=True)
        claims = study / "claims.yaml"
        if draft.questions <= case["bind"]:
            claims.write_text(claims.read_text().replace("FILL_IN", "null"))
    try:
        audit = studylock.audit(study, out="out")
    except studylock.InputError as error:
        assert "FILL_IN" in str(error)
        return False
    is_told = "tells" in case and case["tells"] in Path("out/findings.json").read_text()
    return audit.passed and not is_told


@pytest.mark.parametrize(("case", "passes"), BOTH_WAYS)
def test_a_paper_passes_exactly_when_a_reader_sees_right_numbers(case, passes, paper_study):
    study = lay_out(paper_study, case)
    assert comes_out_as_passing(study, case) == passes


@NEEDS_LATEX
@pytest.mark.parametrize(
    ("case", "passes"), [one for one in BOTH_WAYS if "preamble" in one.values[0]]
)
def test_its_pdf_changes_no_verdict(case, passes, paper_study):
    study = lay_out(paper_study, case)
    compiled(study / "p.tex")
    claims = json.loads((study / "claims.yaml").read_text())
    claims["manuscripts"] = [{"path": "p.tex", "pdf": "p.pdf"}]
    (study / "claims.yaml").write_text(json.dumps(claims))
    assert comes_out_as_passing(study, case) == passes


@NEEDS_LATEX
@pytest.mark.parametrize("seed", [2, 7, 10, 34, 81, 95])
def test_a_generated_paper_is_read_as_pdflatex_prints_it_or_is_in_doubt(seed):
    counts, faults = trial(seed)
    assert not faults
    assert counts["certain"] and counts["in doubt"]
