"""The study as it stood at the commit that `--against` names."""

from functools import cached_property

from studylock.pipeline.study.commit import Commit
from studylock.specs.lock import Lock
from studylock.specs.study import Study
from studylock.warehouse.manifest import Manifest


class Baseline:
    def __init__(self, study: Study, ref: str) -> None:
        self.commit, self.home = Commit(study.folder.path, ref), study.folder.path
        self.lock, self.note = self.commit.lock(self.home), ""
        if self.lock.entries:
            return
        # Otherwise moving a study to another folder would wipe its history.
        traits = _traits(study.lock)
        gone = {folder: self.commit.lock(folder) for folder in self.commit.vanished_studies()}
        shared = {folder: len(_traits(lock) & traits) for folder, lock in gone.items()}
        if any(shared.values()):
            self.home = max(shared, key=shared.__getitem__)
            self.lock = gone[self.home]
            self.note = f"At {ref} this study is taken to be the one in {self.home.name}/."
        else:
            others = "".join(f" The study in {folder.name}/ is gone." for folder in gone)
            self.note = f"This study had no lock at {ref}.{others}"

    @cached_property
    def manifest(self) -> Manifest:
        return self.commit.manifest(self.home)


def _traits(lock: Lock) -> set[str]:
    """A study is an earlier one, moved, if they share an entry, a seal, or title and labels."""
    traits = {entry.id for entry in lock.entries}
    for seal in lock.seals.values():
        traits |= {seal.content, *seal.inputs.values()}
    for protocol in (version.protocol for version in lock.versions):
        for name, dataset in protocol.datasets.items():
            traits.add(repr((protocol.title, name, dataset.labels)))
    return traits
