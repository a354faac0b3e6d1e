"""Which of a study's deviations a published number is touched by."""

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
        """The extended protocol with each deviation alone. Under no name, it has none."""
        if not self._base:
            return {}
        base, found = self._base.resolved(), {"": Plan(self._base, Lock(entries=[]))}
        changes = list(differences(base, self._protocol.resolved()))
        for name, deviation in self._protocol.deviations.items():
            own = [each for each in changes if any(map(each.lies_under, deviation.terms or ()))]
            with suppress(ValueError, LookupError):  # it makes sense only with another
                alone = Protocol.model_validate(patched(base, own))
                if not any(key[0] == "models" for key, _ in alone.conflicts()):
                    found[name] = Plan(alone, Lock(entries=[]))
        return found

    def behind(self, targets: list[Target]) -> str:
        """To follow a reason."""
        bases = {name: [basis(plan, t) for t in targets] for name, plan in self._plans.items()}
        names = [name for name, each in bases.items() if each != bases[""]]
        return f" (see the deviation{'s' * (len(names) > 1)} {some(names)})" if names else ""
