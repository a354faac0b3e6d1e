"""Files as programs leave them: compressed, in workbooks and arrays, printed, or with no header."""

import gzip
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from logs import CLEAN, EXPECTED, FIELDS, imported
from openpyxl import Workbook
from samples import CASES, audit_with, cli, start, write
from scipy.special import softmax

import studylock
from studylock.specs import limits

VECTORS = np.array([[0.75, 0.25], [0.125, 0.875]])
TWO = [("1", "no", "no", [0.75, 0.25]), ("2", "no", "yes", [0.125, 0.875])]


def workbook(**sheets):
    book = Workbook()
    for name, lines in sheets.items():
        sheet = book.create_sheet(name)
        for line in lines:
            sheet.append(line)
    book.save("log.xlsx")


CELLS = [["id", "gold", "said", "p_no", "p_yes"], *([*row[:3], *row[3]] for row in EXPECTED)]


def test_gzip_is_as_its_content():
    lines = [json.dumps(dict(zip(CELLS[0], row, strict=True))) for row in CELLS[1:]]
    texts = {"csv": CLEAN, "TSV": "A title\n" + CLEAN.replace(",", "\t"), "jsonl": "\n".join(lines)}
    for suffix, text in texts.items():
        assert imported(gzip.compress(text.encode()), f"log.{suffix}.gz") == EXPECTED


def test_a_workbook_may_have_a_title_blank_rows_and_other_sheets():
    workbook(notes=[["Read me"]], results=[["Results"], [], *CELLS[:2], [], *CELLS[2:]])
    assert imported(None, "log.xlsx") == EXPECTED
    workbook(first=CELLS, second=CELLS)
    with pytest.raises(studylock.InputError, match="the sheet first, second"):
        imported(None, "log.xlsx")
    workbook(only=[[], *CELLS, ["9", "maybe"]])
    with pytest.raises(studylock.InputError, match=r"log\.xlsx, row 6: unknown true label"):
        imported(None, "log.xlsx")


@pytest.mark.parametrize("dtype", ["<f2", "<f4", ">f8"])
def test_arrays(dtype):
    np.save("p.npy", np.asfortranarray(VECTORS.astype(dtype)))
    np.save("y.npy", np.array([[b"no"], [b"no"]]))
    fields = {"truth": "1", "probabilities": "1"}
    assert imported(None, "p.npy", fields=fields, truth_file={"path": "y.npy"}) == TWO
    np.savez_compressed("a.npz", y=[0, 0], z=np.log(VECTORS) + 900, seed=1, settings={"a": 1})
    found = imported(None, "a.npz", fields={"truth": "y", "logits": "z"}, indexed=["truth"])
    assert [row[:3] for row in found] == [row[:3] for row in TWO]
    assert np.allclose([row[3] for row in found], VECTORS)


def test_the_logits_of_a_real_run_give_scipys_softmax():
    path = CASES / "paper/runs/digits/logreg/seed0/out.npz"
    terms = {"fields": {"truth": "labels", "logits": "logits"}, "labels": map(str, range(10))}
    found = dict(imported(path.read_bytes(), "out.npz", ("unit", "probabilities"), **terms))
    ours = [found[str(row + 1)] for row in range(len(found))]
    # A float32 is read as its decimal, which may be half a step of that type away.
    assert np.allclose(ours, softmax(np.load(path)["logits"].astype(float), axis=1), 1e-6, 0)


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_nothing_is_unpickled():
    np.save("a.npy", np.array([Trap()]))
    np.savez("a.npz", y=np.array([Trap()]), c=["no"])
    Path("b.npz").write_bytes(Path("a.npy").read_bytes())
    for name in "a.npy", "a.npz", "b.npz":
        with pytest.raises(studylock.InputError, match=r"only a pickle|is no \.npz"):
            imported(None, name, fields={"truth": "y", "choice": "c"})
    assert not Path("unpickled").exists()


@pytest.mark.parametrize("name", ["log.csv.gz", "log.xlsx", "log.npz", "log.npy"])
@pytest.mark.parametrize("kept", [0, 0.3, 0.9])
def test_a_file_that_is_cut_short_is_named(name, kept):
    Path("log.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    workbook(only=CELLS)
    np.savez("log.npz", gold=VECTORS)
    np.save("log.npy", VECTORS)
    content = Path(name).read_bytes()
    with pytest.raises(studylock.InputError, match=name):
        imported(content[: int(kept * len(content))], name)


def test_what_expands_past_a_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "EXPANDED_BYTES", 1000)
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 1000)
    Path("a.csv.gz").write_bytes(gzip.compress(b"a" * 1001))
    for name in "a.npz", "a.xlsx":
        with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a.npy", b"a" * 1001)
    for name in "a.csv.gz", "a.npz", "a.xlsx":
        with pytest.raises(studylock.InputError, match="expands past the limit"):
            imported(None, name)


@pytest.mark.parametrize(
    "form",
    [
        "[{} {}]",
        "[ {}\n {} ]",
        "[[{} {}]]",
        "({}, {})",
        "c({}, {})",
        "array([{}, {}], dtype=float32)",
        "tensor([{}, {}], device='cuda:0', grad_fn=<SoftmaxBackward0>)",
        "tensor([[{}, {}]])",
        "[np.float32({}), np.float32({})]",
        "[tensor({}), tensor({}, device='cpu')]",
        "{{'no': np.float64({}), 'yes': {}}}",
    ],
)
def test_a_vector_as_python_or_r_prints_it(form):
    lines = [f'no,"{form.format(*each)}"' for each in VECTORS]
    assert imported("\n".join(["y,p", *lines]), fields={"truth": "y", "probabilities": "p"}) == TWO


def test_single_values_as_python_prints_them():
    text = """y,c,p\nnp.str_('no'),tensor(0),tensor(0.25)\nno,"tensor([1], device='cuda:0')",np.float32(0.875)"""
    assert (
        imported(text, fields={"truth": "y", "choice": "c", "probability": "p"}, indexed=["choice"])
        == TWO
    )


@pytest.mark.parametrize(
    ("text", "fields", "message"),
    [
        ("y,p\nno,[0.1 0.2 ... 0.3]", {"probabilities": "p"}, "log.csv:2: 'p' was cut short"),
        ("y,p\nno,[0.1 x]", {"probabilities": "p"}, "should be a JSON mapping or list"),
        ("y,p\nno,[0.1 0.9]", {"logits": "p"}, "Name them `probabilities`"),
        ("y,c,t\nno,no,1.5", {"choice": "c", "input_tokens": "t"}, "'t' cannot be 1.5"),
    ],
)
def test_numbers_that_are_not_what_they_are_called(text, fields, message):
    with pytest.raises(studylock.InputError, match=message):
        imported(text, fields={"truth": "y", **fields})


def test_rs_na_is_an_empty_cell_unless_it_is_a_label():
    terms = {"fields": {"truth": "y", "choice": "c"}, "columns": ("choice", "status")}
    assert imported("y,c\nno,no\nno,NA", **terms)[1] == (None, "missing")
    assert imported(None, labels=["no", "NA"], **terms)[0] == ("NA", "answered")


@pytest.mark.parametrize(
    "text",
    [
        "0,0.75,0.25\n0,0.125,0.875\n",
        "0;0,75;0,25\r\n\r\n0;0,125;0,875\r\n",
        "0\t0.75\t0.25\n0\t0.125\t0.875",
        "0.000000000000000000e+00 7.5e-01 2.5e-01\n0.000000000000000000e+00 1.25e-01 8.75e-01\n",
    ],
)
def test_a_file_with_no_header(text):
    fields = {"truth": "1", "probabilities": "2..3"}
    assert imported(text, "log.txt", fields=fields, header=False, indexed=["truth"]) == TWO


def test_files_joined_by_position_must_each_be_as_long():
    for name, text in {"a": "no\nyes", "b": "no", "x": "no\nno", "y": "yes"}.items():
        write(f"{name}.txt", text)
    terms = {
        "fields": {"truth": "1", "choice": "1"},
        "header": False,
        "columns": ("truth", "choice"),
    }
    found = imported(None, ["a.txt", "b.txt"], truth_file={"path": ["x.txt", "y.txt"]}, **terms)
    assert found == [("no", "no"), ("no", "yes"), ("yes", "no")]
    for truths in ["y.txt", "x.txt"], "x.txt":
        with pytest.raises(studylock.InputError, match="they must be as long"):
            imported(None, ["a.txt", "b.txt"], truth_file={"path": truths}, **terms)


def test_several_files_go_by_their_columns_names():
    write("a.csv", CLEAN.rsplit("\n", 2)[0])
    write("b.tsv", "P_YES\tp_no\tsaid\tgold\tid\textra\n0.5\t0.5\tyes\tyes\t3e1\tx")
    assert imported(None, ["a.csv", "b.tsv"], fields=FIELDS) == EXPECTED


def test_each_run_may_have_truths_of_its_own():
    write("p1.csv", "id,c\na,no\nb,no")
    write("p2.csv", "id,c\nb,yes\na,yes")
    write("y1.csv", "y\nno\nyes")
    write("y2.csv", "y\nyes\nno")
    terms = {"fields": {"unit": "id", "truth": "y", "choice": "c"}, "runs": ["1", "2"]}
    found = imported(
        None, "p{run}.csv", ("unit", "truth"), truth_file={"path": "y{run}.csv"}, **terms
    )
    assert found == [("a", "no")] * 2 + [("b", "yes")] * 2
    with pytest.raises(studylock.InputError, match="has another truth in run 2"):
        imported(None, "p{run}.csv", truth_file={"path": "y1.csv"}, **terms)


def study_of(name, labels, fields, more=""):
    Path("study").mkdir()
    Path("study/log.csv").write_bytes((CASES / "logs" / f"{name}.csv").read_bytes())
    model = f"{{kind: log, path: log.csv, fields: {{truth: truth, {fields}}}, {more.partition('|')[0]}}}"
    scoring = f"scoring: {{{more.partition('|')[2]}}}"
    write(
        "study/protocol.yaml",
        f"format: 1\ntitle: t\ndatasets: {{d: {{labels: {labels}}}}}\nmodels: {{m: {model}}}\n{scoring}",
    )
    start()
    return Path("study")


ABC, CHOICE, EACH = "[a, b, c]", "choice: pred", "probabilities: '{label}'"


@pytest.mark.parametrize(
    ("case", "claims"),
    [
        (("binary-brier", "[no, yes]", "probability: p_yes", "|brier: {columns: one}"), ["brier, printed: 0.1533"]),
        (("one-against-one", ABC, EACH, "|roc_auc: {against: one}"), ["roc_auc, printed: 0.7396"]),
        (("never-chosen", ABC, CHOICE, "|zero_division: 0"),
         ["precision, label: c, printed: 0.00", "macro_precision, printed: 0.4444", "kappa, printed: 0.4286", "recall, label: a, printed: 2/3"]),
    ],
)  # fmt: skip
def test_a_right_number_can_be_claimed(case, claims):
    assert audit_with(
        study_of(*case), [f"{{id: c{i}, metric: {c}}}" for i, c in enumerate(claims)]
    ).passed


@pytest.mark.parametrize(
    ("case", "claim", "cause"),
    [
        (("harmonic-f1", ABC, CHOICE), "macro_f1, printed: 0.7895", "the harmonic mean"),
        (("swapped-arguments", ABC, CHOICE, "|macro_f1: {classes: weighted}"), "macro_f1, printed: 0.7875", "the truths and the choices swapped"),
        (("swapped-arguments", ABC, CHOICE), "macro_f1, printed: 0.7875", "swapped, with scoring.macro_f1.classes: weighted"),
        (("auc-of-choices", "[no, yes]", "probability: p_yes"), "roc_auc, printed: 0.65", "the choices in place of the probabilities"),
        (("rotated-ids", "[0, 1, 2]", CHOICE), "accuracy, printed: 0.778", "numbered in another order"),
        (("renormalised", "[a, b]", f"{CHOICE}, {EACH}"), "mean_confidence, printed: 0.7917", "divided by its sum"),
        (("binary-brier", "[no, yes]", "probability: p_yes"), "brier, printed: 0.1533", "scoring.brier.columns: one"),
        (("never-chosen", ABC, CHOICE), "precision, label: c, printed: 0.00", "scoring.zero_division: 0"),
    ],
)  # fmt: skip
def test_explain_names_the_cause(case, claim, cause):
    write(study_of(*case) / "claims.yaml", f"claims: [{{id: c, metric: {claim}}}]")
    causes = cli("explain", "study", "c").stdout.partition("what you get with:")[2]
    assert (cause in causes, causes.count("  - ") < 3) == (True, True), causes


@pytest.mark.parametrize("separator", [" ", "\t", ","])
def test_rs_write_table(separator):
    text = '"y" "p"\n"1" "no" 0.25\n"2" "no" 0.875\n'.replace(" ", separator)
    assert imported(text, "log.txt", fields={"truth": "y", "probability": "p"}) == TWO


def test_one_logit_is_the_positive_labels():
    text, fields = f"y,z\nno,{-np.log(3)}\nno,{np.log(7)}", {"truth": "y", "logits": "z"}
    assert np.allclose([row[3] for row in imported(text, fields=fields)], VECTORS)
    assert np.allclose(
        [row[3] for row in imported(text, fields=fields, positive="no")], VECTORS[:, ::-1]
    )


@pytest.mark.parametrize(
    ("log", "truths", "terms", "message"),
    [
        ("id,c\na,no\nb,yes", "id,y\nb,yes\na,no", {"unit": "id"}, "give `truth_file` its `unit`"),
        ("c\nno\n\nyes\nno", "y\nno\nyes\n\nno", {}, "blank lines at different places"),
    ],
)
def test_a_join_by_position_that_the_files_contradict(log, truths, terms, message):
    write("y.csv", truths)
    with pytest.raises(studylock.InputError, match=message):
        imported(log, fields={"truth": "y", "choice": "c", **terms}, truth_file={"path": "y.csv"})


@pytest.mark.parametrize(
    ("second", "message"),
    [("0,0\n1,1\n", "is a copy of a.csv"), ("0,1\n1,2\n", "b.csv:2: this file's choices")],
)
def test_one_bad_file_among_those_that_are_read_as_one(second, message):
    write("a.csv", "y,c\n" + "0,0\n1,1\n" * 10)
    write("b.csv", "y,c\n" + second * 10)
    with pytest.raises(studylock.InputError, match=message):
        imported(None, ["a.csv", "b.csv"], fields={"truth": "y", "choice": "c"}, labels="01")


def test_a_draft_takes_the_truths_of_the_same_split_only():
    for split in "val", "train":
        np.save(f"{split}_labels.npy", [0, 1, 1, 0])
    for split in "val", "test":
        np.save(f"{split}_predictions.npy", [[2, -1], [-1, 2], [2, -1], [3, 0.5]])
    said = {
        s: " ".join(studylock.init(s, from_log=f"{s}_predictions.npy")) for s in ("val", "test")
    }
    assert ("the truths in logs/val_labels.npy" in said["val"], "logits: 1" in said["val"]) == (
        True,
        True,
    )
    assert "FILL_IN path" in said["test"]


def test_a_first_line_of_0_may_be_pandas_header():
    for name in "pred", "gold":
        write(f"{name}.csv", "0\n1\n0\n1\n")
    assert "FILL_IN header" in " ".join(studylock.init("study", from_log="pred.csv"))
