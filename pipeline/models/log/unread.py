"""Files that are named like a study's logs, and that no score has."""

import re
from collections.abc import Iterable, Iterator
from glob import escape, glob
from itertools import pairwise, product

from studylock.pipeline.models.log.kind import FOLD, RUN, LogModel, for_dataset
from studylock.pipeline.study.workspace import Workspace

SEED = re.compile(r"(?i)(?<![a-z])((?:seed|run)[-_=]?)[0-9]+")
ANY_NUMBER = "[0-9]*"


class Unscored:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, protocol = workspace, workspace.protocol
        self._logs = [
            (dataset, name, model, for_dataset(model.path, dataset))
            for dataset, name, _ in protocol.conditions
            if isinstance(model := protocol.models[name], LogModel)
        ]

    def excluded(self) -> Iterator[tuple[str, str]]:
        """Each model, with each file of its `excluded_runs`."""
        for _, name, model, paths in self._logs:
            for run, fold in product(model.excluded_runs or (), model.folds or [""]):
                of_run = (path.replace(RUN, run) for path in paths if RUN in path)
                yield from ((name, path.replace(FOLD, fold)) for path in of_run)

    def runs(self) -> list[str]:
        """Files that fit a `path`, under a run that the protocol neither lists nor excludes."""
        patterns = (escape(path) for *_, paths in self._logs for path in paths if RUN in path)
        unread = self._unread(path.replace(RUN, "*").replace(FOLD, "*") for path in patterns)
        return sorted(set(unread) - {path for _, path in self.excluded()})

    def parts(self) -> list[str]:
        """Files that are numbered like a log's folds, where no count says that it is whole."""
        patterns = set()
        for dataset, _, model, paths in self._logs:
            if self._workspace.protocol.datasets[dataset].expected_units:
                continue
            of_folds = (escape(path) for path in paths if FOLD in path and RUN not in path)
            patterns |= {path.replace(FOLD, "*") for path in of_folds}
            for neighbours in pairwise(paths):
                first, second = (re.split("([0-9]+)", escape(path)) for path in neighbours)
                if first[::2] == second[::2]:
                    pieces = zip(first, second, strict=True)
                    pattern = "".join(one if one == other else ANY_NUMBER for one, other in pieces)
                    patterns |= {pattern.replace(RUN, escape(run or "")) for run in model.each_run}
        return self._unread(patterns)

    def seeds(self) -> list[str]:
        """Files beside a log that has no runs and is named like one."""
        logs = (escape(path) for *_, model, paths in self._logs if not model.runs for path in paths)
        return self._unread(SEED.sub(rf"\1{ANY_NUMBER}", log) for log in logs if SEED.search(log))

    def _unread(self, patterns: Iterable[str]) -> list[str]:
        root, stages = self._workspace.folder.path, self._workspace.plan.stages
        files = {path for pattern in patterns for path in glob(pattern, root_dir=root)}  # noqa: PTH207
        return sorted(files - {path for stage in stages for path in stage.inputs})
