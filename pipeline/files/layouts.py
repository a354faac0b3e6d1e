"""The readers that a log picks by a key, where its file's ending does not say enough."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from studylock.pipeline.files import Loader, delimited, load
from studylock.pipeline.files.lines import load_conll, load_lines, load_trec
from studylock.pipeline.files.printouts import load_fasttext, load_weka
from studylock.pipeline.files.records import load_records

LOADERS: dict[str, Loader] = {
    "lines": load_lines,
    "conll": load_conll,
    "trec": load_trec,
    "weka": load_weka,
    "fasttext": load_fasttext,
}


def reader_for(
    records: str | None,
    layout: str | None,
    beside: Sequence[Path] = (),
    skip: int | None = None,
    has_ids: bool = True,
) -> Loader:
    loader = LOADERS.get(layout or "")
    if records:
        loader = partial(load_records, records, has_ids=has_ids)
    elif beside:
        loader = partial(load_lines, beside=beside)
    elif skip:
        loader = partial(delimited.load, skip=skip)
    return partial(load, loader=loader)
