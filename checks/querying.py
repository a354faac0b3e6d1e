"""A warehouse for `sql`, with no more of an audit's work done than its query can see."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from studylock.checks.context import Context
from studylock.specs.folder import Folder
from studylock.warehouse.query import SCORED, Depth, note_origin, withhold


@contextmanager
def prepared(folder: Folder, claims: list[Path], depth: Depth) -> Iterator[Path]:
    with Context.open(folder, claims) as context:
        db = context.warehouse.db
        if depth == Depth.GATES:
            from studylock.checks.audit import run_gates

            run_gates(context, lenient=True)
        elif depth == Depth.SCORES:
            if crash := context.publish_scores():
                withhold(db, "scores", f"no scores: {crash!r}")
            try:
                context.publish_claims()
            except Exception as error:  # only a query on the claims needs them
                withhold(db, "claims", str(error))
        else:
            for each in SCORED:
                withhold(db, each, f"write the name {each} in the query as it is")
        note_origin(db, folder, depth)
        yield context.warehouse.finish()
