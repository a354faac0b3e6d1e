"""Faults that no gate can see, and only `verify` can."""

import pyarrow.compute as pc

from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy
from studylock.pipeline.models.trained.folds import decisions_hash
from studylock.pipeline.models.trained.kind import Learner

FORGERIES = Alterations()


@FORGERIES.add
def forged_fold(copy: Copy) -> None:
    """a changed prediction, with its fold's hash forged."""
    stage = copy.stage("folds", lambda model: isinstance(model, Learner) and not model.reproduce)
    first = pc.field("fold") == 1
    copy.edit(stage, "decisions", lambda row: copy.other_answer(stage, row), first)
    forged = decisions_hash(copy.read(stage, "decisions").filter(first))
    copy.edit(stage, "folds", lambda _: {"decisions_hash": forged}, first)
