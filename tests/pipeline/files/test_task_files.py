"""Each task's files as they are saved, and the mistakes in them."""

import bz2
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from studylock.pipeline.files.records import rows_at
from studylock.pipeline.models.log.importing import import_log
from studylock.specs.errors import InputError
from studylock.specs.folder import Folder
from studylock.specs.protocol import Protocol

BOTH = {"truth": "t", "prediction": "p"}
DATASETS = {"multi_label": {"labels": ["joy", "anger", "deep fear"]}, "graded": {"scale": [1, 10]}}


def read(task, files, columns=("truth", "prediction"), dataset=None, **model):
    """The first file is the log."""
    for name, content in files.items():
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    keys = (
        {"kind": "log", "path": next(iter(files))}
        | ({} if "format" in model else {"fields": BOTH})
        | model
    )
    datasets = {"data": {"task": task, **(dataset or DATASETS.get(task, {}))}}
    protocol = Protocol.model_validate(
        {"format": 1, "title": "A log", "datasets": datasets, "models": {"m": keys}}
    )
    if conflicts := list(protocol.conflicts()):
        raise InputError(conflicts[0][1])
    table, account = import_log(Folder(Path()), protocol, protocol.conditions[0], "decisions")
    assert account.in_files == len(table) + sum(account.left_out.values())
    return [tuple(row.values()) for row in table.select(list(columns)).to_pylist()]


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    "cell",
    [
        "joy|deep fear",
        "Deep Fear, JOY",
        "joy; deep fear;",
        '["deep fear", "joy"]',
        "['joy', 'deep fear']",
        "['joy' 'deep fear']",
        "{'joy', 'deep fear'}",
        "('joy', 'deep fear')",
        "[joy, deep fear]",
        "[1, 0, 1]",
        "[1 0 1]",
        "[1. 0. 1.]",
        "[ True False  True]",
        "tensor([1., 0., 1.])",
        "array([1, 0, 1], dtype=int8)",
        "101",
        "{'joy': 1, 'anger': 0, 'deep fear': 1}",
    ],
)
def test_a_set_is_read_however_it_is_written(cell):
    quoted = cell.replace('"', '""')
    rows = read("multi_label", {"log.csv": f't,p\n"{quoted}",\ndeep fear,set()\n[],anger\n'})
    assert rows == [('["joy", "deep fear"]', "[]"), ('["deep fear"]', "[]"), ("[]", '["anger"]')]


def test_sets_may_be_columns_or_positions_and_probabilities_are_kept():
    log = "y_joy,y_anger,y_deep fear,p_joy,p_anger,p_deep fear\n1,0,TRUE,0.9,0.25,0\n"
    fields = {"truth": "y_{label}", "prediction": "p_{label}"}
    assert read("multi_label", {"log.csv": log}, fields=fields) == [
        ('["joy", "deep fear"]', '{"joy": 0.9, "anger": 0.25, "deep fear": 0.0}')
    ]
    numbered = {"log.jsonl": lines({"t": [2, 0], "p": [1]})}
    assert read("multi_label", numbered, indexed=["truth", "prediction"]) == [
        ('["joy", "deep fear"]', '["anger"]')
    ]


CONLL = "-DOCSTART- O O\n\n# sent_id = 1\nAda B-PER B-PER\n# O O\n\n\nin O O\nOslo U-LOC b-LOC\n"


@pytest.mark.parametrize(
    "text",
    [
        CONLL,
        CONLL.replace("\n", "\r\n"),
        CONLL.replace(" B", "\tB").replace(" O", "\tO").replace(" U", "\tU").replace(" b", "\tb"),
    ],
)
def test_conll_columns_give_a_row_for_each_sentence(text):
    rows = read("spans", {"out": text}, format="conll", fields={"truth": "2", "tokens": "token"})
    assert rows == [("B-PER O", "B-PER O"), ("O S-LOC", "O B-LOC")]


def test_tags_may_be_printed_lists_or_numbers_with_codes():
    assert read("spans", {"log.csv": "t,p\n\"['B-PER', 'O']\",B-PER I-PER\n"}) == [
        ("B-PER O", "B-PER I-PER")
    ]
    codes = {"0": "O", "1": "B-PER"}
    assert read(
        "spans",
        {"log.jsonl": lines({"t": [1, 0], "p": [0, 0]})},
        codes={"truth": codes, "prediction": codes},
    ) == [("B-PER O", "O O")]


def test_each_line_is_a_text_to_the_byte_even_an_empty_one():
    files = {
        "hyp.en": '"Hi," he said\u2028twice\n\n1\u00a0000\r\n',
        "a.en": "x\nNA\n['y']",
        "b.en": "z\n\nw\n",
    }
    rows = read("text", files, format="lines", truth_file={"path": "a.en", "beside": ["b.en"]})
    assert rows == [
        ('["x", "z"]', '"Hi," he said\u2028twice'),
        ('["NA"]', ""),
        ('["[\'y\']", "w"]', "1\u00a0000"),
    ]


def test_references_may_be_a_printed_list():
    assert read("text", {"log.csv": 't,p\n"[\'a\', ""it\'s""]",a\n[\'b\'],\n'}) == [
        ('["a", "it\'s"]', "a"),
        ('["b"]', ""),
    ]
    assert read("text", {"log.csv": "t,p\n['a'],a\n[1995],b\n\"('c', 'd')\",c\n"}, ("truth",)) == [
        ('["a"]',),
        ('["1995"]',),
        ('["c", "d"]',),
    ]


def test_answers_keyed_by_id_join_their_references():
    gold = {
        "data": [{"qas": [{"id": "q1", "answers": ["Oslo", "oslo"]}, {"id": "q2", "answers": []}]}]
    }
    files = {
        "answers.json": json.dumps({"q2": "", "q1": 1905}),
        "gold.json.bz2": bz2.compress(json.dumps(gold).encode()),
    }
    truths = {"path": "gold.json.bz2", "records": "data.{article}.qas", "unit": "id"}
    rows = read(
        "text",
        files,
        records="{id}",
        fields={"unit": "id", "prediction": "value", "truth": "answers"},
        truth_file=truths,
    )
    assert rows == [('["Oslo", "oslo"]', "1905"), ('[""]', "")]


RUN = "q1 Q0 a 1 2.5 me\nq1\tQ0  b 2 -1 me and more\n\nq3 Q0 a 1 0 me\n"
JUDGED = "q1 0 b 2\nq2 0 a 1\nq1 0 c 0\n"


def test_a_query_that_either_file_lacks_needs_its_own_key():
    def trec(**keys):
        return read(
            "ranking",
            {"run": RUN, "qrels": JUDGED},
            ("unit", "truth", "prediction", "status"),
            format="trec",
            truth_file={"path": "qrels", **keys},
        )

    with pytest.raises(InputError, match=r"run:4: 'q3' has no truth in qrels.*missing_truths"):
        trec()
    with pytest.raises(
        InputError, match=r"qrels:2: 'q2' has no row in run.*missing_rows: unanswered"
    ):
        trec(missing_truths="left_out")
    assert trec(missing_truths="left_out", missing_rows="unanswered") == [
        ("q1", '{"b":2,"c":0}', '{"a":2.5,"b":-1.0}', "answered"),
        ("q2", '{"a":1}', None, "missing"),
    ]


def test_judgments_may_be_a_table_with_names_of_its_own():
    files = {
        "run": "q1 Q0 a 1 2.5 me\n",
        "test.tsv": "query-id\tcorpus-id\tscore\nq1\ta\t1\nq1\tb\t2\n",
    }
    truths = {"path": "test.tsv", "header": True, "unit": "query-id", "document": "corpus-id"}
    assert read("ranking", files, format="trec", fields={"truth": "score"}, truth_file=truths) == [
        ('{"a":1,"b":2}', '{"a":2.5}')
    ]


def test_a_ranking_may_be_rows_of_documents_or_lists_of_ids():
    fields = BOTH | {"unit": "q", "document": "d", "subject": "who"}
    assert read(
        "ranking", {"log.csv": "q,d,t,p,who\n1,a,1,0.5,x\n1,b,0,0.7,x\n"}, fields=fields
    ) == [('{"a":1,"b":0}', '{"a":0.5,"b":0.7}')]
    assert read("ranking", {"log.jsonl": lines({"t": [7], "p": [9, 7]})}) == [
        ('{"7":1}', '{"7":-2.0,"9":-1.0}')
    ]


def test_repeated_folds_keep_each_rows_run_fold_and_weight():
    files = {
        f"r{run}-f{fold}.csv": f"id,t,p,w\nu{(run + fold) % 2},1,{run},2\n"
        for run in (0, 1)
        for fold in (1, 2)
    }
    fields = BOTH | {"unit": "id", "sample_weight": "w"}
    rows = read(
        "regression",
        files,
        ("unit", "run", "fold", "sample_weight"),
        path="r{run}-f{fold}.csv",
        runs="0..1",
        folds="1..2",
        fields=fields,
    )
    assert rows == [("u0", "0", 2, 2), ("u0", "1", 1, 2), ("u1", "0", 1, 2), ("u1", "1", 2, 2)]


SENTENCES = [f"word{number} and word{number + 100} went home{number}" for number in range(60)]
TREC = {"format": "trec", "truth_file": {"path": "qrels"}}
BY_DOCUMENT = BOTH | {"unit": "q", "document": "d"}
MISTAKES = [
    ("regression", {"log.csv": "t,p\n1,1e200\n"}, {}, "past the limit of 1e"),
    (
        "regression",
        {"log.csv": "id,f,p\na,0,1\nb,1,2\n", "gold.csv": "id,t\na,1\n"},
        {
            "folds": "0..1",
            "fields": BOTH | {"unit": "id", "fold": "f"},
            "truth_file": {"path": "gold.csv", "unit": "id", "missing_truths": "left_out"},
        },
        "has no row of the fold 1",
    ),
    (
        "graded",
        {"log.csv": "id,s\na,1\na,2\na,3\n"},
        {"runs": "0..1", "fields": {"unit": "id", "run": "{order}", "score": "s"}},
        "log.csv:4: 'a' has more rows than the 2",
    ),
    (
        "graded",
        {"log.csv": "id,s\na,1\na,2\nb,3\n"},
        {"runs": "0..1", "fields": {"unit": "id", "run": "{order}", "score": "s"}},
        "run 1 lacks 1 of the units",
    ),
    (
        "graded",
        {"log.json": '{"a": [{"n": 0, "s": 1}], "b": []}'},
        {"records": "{id}.{n}", "runs": ["0"], "fields": {"unit": "id", "run": "n", "score": "s"}},
        "under 'b'",
    ),
    (
        "multi_label",
        {"log.csv": 'p\njoy\nanger\n""\n', "gold.csv": 't\njoy\n""\nanger\n'},
        {"truth_file": {"path": "gold.csv"}},
        "gold.csv:3: this row is empty",
    ),
    (
        "multi_label",
        {"log.csv": "p\njoy\n\nanger\n", "gold.csv": "t\njoy\n\nanger\n"},
        {"truth_file": {"path": "gold.csv"}},
        "csv:3: this row is empty",
    ),
    (
        "multi_label",
        {"log.csv": "id,p\na,joy\nb,joy\n", "gold.csv": "id,s,t\na,x,joy\n"},
        {
            "fields": BOTH | {"unit": "id", "subject": "s"},
            "truth_file": {"path": "gold.csv", "unit": "id", "missing_truths": "empty"},
        },
        "nothing else gives its s",
    ),
    (
        "multi_label",
        {"log.csv": "t,p_joy,p_anger,p_deep fear,p_pride\njoy,1,0,0,1\n"},
        {"fields": {"truth": "t", "prediction": "p_{label}"}},
        "'p_pride', which is no label's",
    ),
    (
        "multi_label",
        {"log.jsonl": lines({"t": [], "p": "(joy), (anger)"})},
        {},
        "unknown label 'joy\\)'",
    ),
    (
        "multi_label",
        {"log.jsonl": lines({"t": [], "p": "['joy', anger]"})},
        {},
        "unknown label \"'joy'\"",
    ),
    (
        "multi_label",
        {"log.jsonl": lines({"t": [], "p": {"joy": 1, "Joy": 0}})},
        {},
        "two numbers for one label",
    ),
    (
        "spans",
        {"out": "a O B-PER\n"},
        {"format": "conll", "fields": {"truth": "3"}},
        "the same in every row",
    ),
    ("text", {"log.csv": "t,p\n['a'],a\nb,b\n"}, {}, "has lists, and also 'b'"),
    ("text", {"log.jsonl": '{"t": "a", "p": NaN}\n'}, {}, "is NaN"),
    ("text", {"log.csv": 't,p\n"[""\\ud83d""]",a\n'}, {}, "a lone surrogate"),
    (
        "text",
        {"hyp": "u1 a\nu2 b\n", "ref": "u1 a\nu2 b\n", "more": "u2 b\nu1 a\n"},
        {
            "format": "lines",
            "fields": {"prediction": "rest"},
            "truth_file": {"path": "ref", "beside": "more"},
        },
        "more must have the ids of ref",
    ),
    (
        "ranking",
        {"0.csv": "q,d,t,p\n1,a,1,1\n", "1.csv": "q,d,t,p\n1,b,1,1\n"},
        {"path": "{fold}.csv", "folds": "0..1", "fields": BY_DOCUMENT},
        "the unit '1' is here a second time",
    ),
    (
        "ranking",
        {"log.csv": "q,d,t,p,c\n1,a,1,1,2\n1,b,0,2,3\n"},
        {"fields": BY_DOCUMENT | {"cost_usd": "c"}},
        "'c' is '3', and another value",
    ),
    ("ranking", {"log.jsonl": lines({"t": "a,b", "p": ["a"]})}, {}, "may be one id or several"),
    ("ranking", {"log.jsonl": lines({"t": ["a"], "p": ["a\0b"]})}, {}, "has a NUL"),
    (
        "ranking",
        {"run": "q1 Q0 a 1 1 me\nq1 Q0 b 1 1 you\n", "qrels": JUDGED},
        TREC,
        "run:2: another run begins here",
    ),
    ("ranking", {"run": "\n", "qrels": JUDGED}, TREC, "run is empty"),
    ("regression", {"log.csv": "t,p\n1,2\n2,NaN\n"}, {}, "log.csv:3: 'p' should be finite"),
    ("regression", {"log.jsonl": '{"t": 1, "p": Infinity}\n'}, {}, "'p' should be finite"),
    ("regression", {"log.csv": "t,p\n,2\n"}, {}, "log.csv:2: 't' has no value"),
    (
        "regression",
        {"log.csv": "t,p,w\n1,2,-1\n"},
        {"fields": BOTH | {"sample_weight": "w"}},
        "should be a weight of 0 or more",
    ),
    (
        "regression",
        {"log.csv": "t,p,w\n1,2,1\n1,2,\n"},
        {"fields": BOTH | {"sample_weight": "w"}},
        "log.csv:3: 'w' should be a weight",
    ),
    (
        "regression",
        {"log.csv": "t,p,f\n1,2,0\n1,2,1\n1,2,2\n"},
        {"fields": BOTH | {"fold": "f"}, "folds": "0..1"},
        "log.csv:4: the fold '2' is not among",
    ),
    (
        "regression",
        {"log.csv": "t,p,f\n1,2,0\n1,2,1\n"},
        {"fields": BOTH | {"fold": "f"}, "folds": "0..2"},
        "has no row of the fold 2",
    ),
    (
        "regression",
        {"0.csv": "id,t,p\na,1,2\n", "1.csv": "id,t,p\na,1,2\n"},
        {"fields": BOTH | {"unit": "id"}, "folds": "0..1", "path": "{fold}.csv"},
        "the unit 'a' is here a second time",
    ),
    (
        "regression",
        {"log.csv": "t,p\n1,2\n"},
        {"fields": {"truth": ["t", "p"], "prediction": "p"}},
        "is one field for this task",
    ),
    (
        "graded",
        {"log.csv": "s\n3\n11\n"},
        {"fields": {"score": "s"}},
        "log.csv:3: 's' is 11.0, and a score is from 1 to 10",
    ),
    (
        "multi_label",
        {"log.csv": "t,p\njoy,joy|angr\n"},
        {},
        "log.csv:2: 'p' has the unknown label 'angr'; did you mean 'anger'",
    ),
    (
        "multi_label",
        {"log.csv": 't,p\njoy,"[2.5, -1, 0.3]"\n'},
        {},
        "has 2.5 for joy, and no number from 0 to 1",
    ),
    ("multi_label", {"log.csv": 't,p\njoy,"[0.5, NaN, 0.3]"\n'}, {}, "has nan for anger"),
    (
        "multi_label",
        {"log.csv": 't,p\n"[0.5, 0.1, 0.3]",joy\n'},
        {},
        "has probabilities, where a truth is a set",
    ),
    ("multi_label", {"log.csv": "t,p\njoy,joy\n,\n"}, {}, "log.csv:3: this row is empty"),
    (
        "multi_label",
        {"log.jsonl": lines({"t": [], "p": {"joy": 0.7}})},
        {},
        "has no number for the label 'anger'",
    ),
    (
        "spans",
        {"log.jsonl": lines({"t": ["O"], "p": ["O"]}, {"t": ["O", "O"], "p": ["O"]})},
        {},
        "log.jsonl:2: .* as many predicted tags as true ones",
    ),
    (
        "spans",
        {"log.jsonl": lines({"t": ["O"], "p": ["O"], "w": ["a", "b"]})},
        {"fields": BOTH | {"tokens": "w"}},
        "has 2 tokens and 1 true tags",
    ),
    ("spans", {"log.jsonl": lines({"t": ["PER"], "p": ["O"]})}, {}, "'PER', which is no tag"),
    (
        "spans",
        {"out": "a O\nb\n"},
        {"format": "conll"},
        "out:2: has 1 columns, and the first token 2",
    ),
    (
        "spans",
        {"out": "a O\n\nb O\n", "gold": "b O\n\na O\n"},
        {"format": "conll", "fields": {"tokens": "token"}, "truth_file": {"path": "gold"}},
        "out:1: gold has other tokens",
    ),
    (
        "text",
        {"hyp": "a\nb\n", "ref": "a\nb\n\n"},
        {"format": "lines", "truth_file": {"path": "ref"}},
        "hyp has 2 rows, and ref has 3",
    ),
    (
        "text",
        {"hyp": "\n".join([*SENTENCES[:25], *SENTENCES[26:], "x"]), "ref": "\n".join(SENTENCES)},
        {"format": "lines", "truth_file": {"path": "ref"}},
        "hyp:2.: from about here, the answers fit their neighbours",
    ),
    ("text", {"log.csv": "t,p\n['a' 'b'],a\n"}, {}, "has lists that cannot be read"),
    ("text", {"log.csv": "t,p\na,['a']\n"}, {}, "has a printed list in each row"),
    (
        "text",
        {"log.jsonl": lines({"t": {"text": ["a"]}, "p": "a"})},
        {},
        "A dot goes into a nested field",
    ),
    ("text", {"log.json": '{"a": "x", "a": "y"}'}, {"records": "{id}"}, "has the key 'a' twice"),
    (
        "ranking",
        {"run": "q1 Q0 b 1 1 me\nq1 Q0 b 2 0 me\n", "qrels": JUDGED},
        TREC,
        "run:2: the document 'b' is here a second time",
    ),
    (
        "ranking",
        {"run": "q1 Q0 b 1 nan me\n", "qrels": JUDGED},
        TREC,
        "run:1: 'score' should be a finite number",
    ),
    (
        "ranking",
        {"run": "q1 Q0 b 1 1 me\nq1 Q0 c 1\n", "qrels": JUDGED},
        TREC,
        "run:2: has 4 columns",
    ),
    ("ranking", {"run": "q1 Q0 b 1 1 me\n", "qrels": "q1 0 b 0.5\n"}, TREC, "has the grade 0.5"),
    ("ranking", {"log.csv": "q,t,p\n1,1,0.5\n"}, {}, "fields.document"),
    (
        "ranking",
        {"log.csv": "q,d,t,p,s\n1,a,1,1,x\n1,b,0,2,y\n"},
        {"fields": BOTH | {"unit": "q", "document": "d", "subject": "s"}},
        "log.csv:3: 's' is 'y', and another value",
    ),
]


@pytest.mark.parametrize(
    ("task", "files", "keys", "message"), MISTAKES, ids=[case[3] for case in MISTAKES]
)
def test_a_mistake_is_named_with_its_place(task, files, keys, message):
    with pytest.raises(InputError, match=message):
        read(task, files, **keys)


def test_a_key_with_an_empty_list_is_still_a_unit():
    files = {"log.json": '{"a": {"all": [{"s": 4}]}, "b": {"all": []}}'}
    fields = {"unit": "id", "score": "s"}
    assert read("graded", files, ("unit", "score"), records="{id}.all", fields=fields) == [
        ("a", 4),
        ("b", None),
    ]
    with pytest.raises(InputError, match=r"has no rows at b\.all"):
        read("graded", files, records="{id}.all", fields={"score": "s"})


def test_an_id_with_no_text_does_not_change_how_the_other_lines_are_parted():
    files = {"hyp": "u1\tthe dog\nu2\n", "ref": "u1\tthe dog\nu2\tno\n"}
    keys = {"format": "lines", "fields": {"prediction": "rest"}, "truth_file": {"path": "ref"}}
    assert read("text", files, ("prediction",), **keys) == [("the dog",), ("",)]


def test_a_run_may_mix_line_endings():
    files = {"run": "q1 Q0 a 1 2 me\r\nq1 Q0 b 2 1 me\nq1 Q0 c 3 0 me\r\n", "qrels": "q1 0 a 1\n"}
    assert read("ranking", files, **TREC) == [('{"a":1}', '{"a":2.0,"b":1.0,"c":0.0}')]


def test_a_bare_count_of_folds_is_refused():
    with pytest.raises(ValidationError, match=r"name the folds, as in 0\.\.4 or 1\.\.5"):
        read("regression", {"{fold}.csv": ""}, folds="5")


@given(
    st.dictionaries(
        st.text("ab.{1", min_size=1), st.tuples(st.integers(), st.integers()), min_size=1
    )
)
def test_each_way_to_key_a_document_gives_the_same_rows(table):
    by_id = {unit: {"t": t, "p": p} for unit, (t, p) in table.items()}
    documents = {
        "{id}": by_id,
        "a.b.rows": {"a.b": {"rows": [{"id": unit, **row} for unit, row in by_id.items()]}},
        "{split}.{id}": {"test": by_id},
        "{column}.{id}": {name: {unit: row[name] for unit, row in by_id.items()} for name in "tp"},
        "{column}": {"id": list(table), "seed": 1}
        | {name: [row[name] for row in by_id.values()] for name in "tp"},
    }
    for where, document in documents.items():
        assert {row["id"]: (row["t"], row["p"]) for _, row in rows_at(where, document)} == table


@pytest.mark.parametrize(
    ("where", "document", "message"),
    [
        ("{column}", {"t": [1, 2], "p": [1]}, "has no 'p' for row 1"),
        ("{fold}.data", {"0": {"data": []}, "1": {"date": []}}, "nothing at 'data' under '1'"),
        ("{id}", {"a": {"id": "b"}}, "has another 'id' under the key 'a'"),
        ("out", {"out": {"a": 1}}, "write 'out.{id}'"),
    ],
)
def test_no_part_of_a_document_is_skipped_in_silence(where, document, message):
    with pytest.raises(LookupError, match=message):
        rows_at(where, document)
