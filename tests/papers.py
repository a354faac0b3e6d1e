"""The study that the cases of papers.jsonl are about, and their manuscripts."""

import json
import shutil
import subprocess

import pytest
from samples import CASES as FOLDER
from samples import MARKERS, start, write

import studylock

CASES = [json.loads(line) for line in (FOLDER / "papers.jsonl").read_text("utf-8").splitlines()]
NEEDS_LATEX = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


def three_model_study(study):
    """Of 60 units, `old` and `scorer` get 50 right, and `new` 47."""
    lines = ["id,truth,old_pred,new_pred,scorer_pred,scorer_prob_a,scorer_prob_b"]
    for unit in range(60):
        old, new = ((unit + (unit < wrong)) % 2 for wrong in (10, 13))
        p_b = round(0.5 + (1 if old else -1) * (0.05 + 37 * unit % 60 / 150), 4)
        lines.append(
            f"{unit},{'ab'[unit % 2]},{'ab'[old]},{'ab'[new]},{'ab'[old]},{1 - p_b:.4f},{p_b}"
        )
    studylock.init(study, from_log=write(study.parent / "log.csv", "\n".join(lines)))
    start(study)
    return study


def lay_out(study, case):
    name, is_marked = f"p.{case['syntax']}", case.get("marked", True)
    begin, end = (MARKERS[case["syntax"]].format(word) * is_marked for word in ("begin", "end"))
    text = "\n".join([case.get("before", ""), begin, case["text"], end])
    if (preamble := case.get("preamble")) is not None:
        usual = r"\documentclass{article}" * ("documentclass" not in preamble)
        text = "\n".join([usual, preamble, r"\begin{document}", text, r"\end{document}"])
    for path, content in {name: text, **case.get("files", {})}.items():
        (study / path).write_text(content + "\n", encoding="utf-8")
    claims = list(case.get("claims", []))
    if "claim" in case:
        claims.append(
            {"id": "a", **case["claim"], "anchor": {"file": name, "text": case["anchor"]}}
        )
    written = {"claims": claims, "manuscripts": [{"path": name}] * is_marked}
    write(study / "claims.yaml", "" if "bind" in case else json.dumps(written))
    return study


def compiled(source):
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", source.name]
    done = subprocess.run(command, cwd=source.parent, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    return source.with_suffix(".pdf")


def audited(claims, manuscript=None):
    """The rule and the finding of each failure, with these claims in `study`."""
    write(
        "study/claims.yaml",
        json.dumps({"claims": claims, "manuscripts": [manuscript] * bool(manuscript)}),
    )
    failed = (each for each in studylock.audit("study").findings if each.status == "fail")
    return [(each.rule, row.rpartition(", found ")[2]) for each in failed for row in each.rows]


def rules(found):
    return {rule for rule, _ in found}


def claim(file, anchor="gets {}", name="a", **keys):
    return {
        "id": name,
        "model": "old",
        "metric": "accuracy",
        **keys,
        "anchor": {"file": file, "text": anchor},
    }


def table(file, columns=None, **more):
    spec = {"file": file, "rows": {"Old": {"model": "old"}, "New": {"model": "new"}}}
    return {
        "id": "t",
        "table": spec | {"columns": columns or {"Accuracy": {"metric": "accuracy"}}} | more,
    }
