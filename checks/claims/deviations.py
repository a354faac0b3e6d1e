"""Which of a study's deviations affect a published number."""

from contextlib import suppress
from functools import cached_property

from studylock.pipeline.scores.status import basis
from studylock.pipeline.scores.targets import Target
from studylock.pipeline.study.plan import Plan
from studylock.specs.errors import some
from studylock.specs.lock import Lock
from studylock.specs.protocol import Protocol
from studylock.specs.study import Study
from studylock.specs.terms import differences, patched


class Deviations:
    def __init__(self, study: Study) -> None:
        self._base, self._protocol = study.base, study.protocol

    @cached_property
    def _plans(self) -> dict[str, Plan]:
        """The extended protocol with each deviation alone, and under "" with none."""
        if not self._base:
            return {}
        base, plans = self._base.resolved(), {"": Plan(self._base, Lock(entries=[]))}
        changes = list(differences(base, self._protocol.resolved()))
        for name, deviation in self._protocol.deviations.items():
            terms = deviation.terms or ()
            covered = [change for change in changes if any(map(change.lies_under, terms))]
            with suppress(ValueError, LookupError):  # it makes sense only with another
                alone = Protocol.model_validate(patched(base, covered))
                if not any(key[0] == "models" for key, _ in alone.conflicts()):
                    plans[name] = Plan(alone, Lock(entries=[]))
        return plans

    def mention(self, targets: list[Target]) -> str:
        """A remark that names the deviations that affect these targets, if any do."""
        bases = {
            name: [basis(plan, target) for target in targets] for name, plan in self._plans.items()
        }
        names = [name for name in bases if bases[name] != bases[""]]
        noun = "deviations" if len(names) > 1 else "deviation"
        return f" (see the {noun} {some(names)})" if names else ""
