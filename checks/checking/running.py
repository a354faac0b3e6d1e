"""`init`, `freeze`, `run` and the gates in a scratch folder, and then the manuscript."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from studylock.checks.audit import run_gates
from studylock.checks.checking.manuscript import Manuscript
from studylock.checks.checking.numbers import Checked
from studylock.checks.checking.saving import claims_text
from studylock.checks.context import Context
from studylock.checks.manuscripts.documents import Documents, require_source
from studylock.checks.recording import save_study
from studylock.pipeline.drafts.folders import common_folder
from studylock.pipeline.drafts.settling import Options, settled
from studylock.pipeline.drafts.summary import taken
from studylock.pipeline.evaluation.plan import USUAL_VARIANTS, Terms, have_an_order
from studylock.specs.base import expand_range
from studylock.specs.errors import GateError, InputError, some
from studylock.specs.folder import Folder
from studylock.specs.tasks import bare, task_named


def check(
    manuscript: Path,
    paths: Sequence[Path],
    options: Options,
    meanings: Mapping[str, str],
    save: Path | None,
) -> Checked:
    is_here = manuscript.resolve().is_relative_to(Path.cwd().resolve())
    documents = Documents(Folder(manuscript.resolve().parent, Path() if is_here else None))
    require_source(manuscript)
    if not documents.file(path := documents.path(manuscript.resolve(), Path())):
        raise InputError(
            f"{manuscript} does not exist, or is a folder. The manuscript comes first."
        )
    logs = common_folder(paths).resolve()
    drafted = settled(paths, options, logs.as_posix())
    text = documents.reading(path)[0].page.text
    terms = _with_variants(drafted.terms, text)
    with scratch_study(terms) as context:
        parts = Manuscript(context, documents, path, meanings).parts()
    models, datasets = (some(names, 12) for names in (terms["models"], terms["datasets"]))
    numbers = sorted(
        (pair for part in parts for pair in part.numbers()), key=lambda pair: pair[0].span.start
    )
    names = f"Models: {models}. Datasets: {datasets}."
    result = Checked(
        [number.in_short([*terms["datasets"]]) for _, number in numbers],
        [*taken(terms), *drafted.remarks, names],
    )
    if save and (claims := claims_text(parts, _from(save.resolve(), manuscript.resolve()))):
        home = save.resolve()
        needed = [
            home,
            manuscript.resolve().parent,
            *(file.resolve().parent for file in drafted.files.values()),
        ]
        root = Path(os.path.commonpath(needed))
        result.saved, result.root = save, None if root == home else Path(os.path.relpath(root))
        terms = _with_variants(settled(paths, options, _from(home, logs)).terms, text)
        save_study(Folder(save, result.root), terms, {"claims.yaml": claims})
    return result


@contextmanager
def scratch_study(terms: Terms) -> Iterator[Context]:
    """Its logs are read where they lie, so their paths are absolute."""
    with TemporaryDirectory(prefix="studylock-") as scratch:
        anywhere = Folder(Path(scratch), Path(Path.cwd().anchor))
        save_study(anywhere, terms, {})
        with Context.open(anywhere) as context:
            _require_sound(context)
            yield context


def _with_variants(terms: Terms, text: str) -> Terms:
    """Those that the manuscript names, such as the weighted F1."""
    words, scoring = bare(text.replace("+", "plus")), terms.get("scoring", {})
    datasets = terms["datasets"].values()
    tasks = [task_named(dataset.get("task", "classification")) for dataset in datasets]
    is_ordinal = all(have_an_order(expand_range(one.get("labels", []))) for one in datasets)
    named = {
        name: keys
        for name, keys in USUAL_VARIANTS.items()
        if bare(name) in words and all(keys["metric"] in task.metrics for task in tasks)
        if is_ordinal or "weights" not in keys
    }
    variants = named | scoring.get("variants", {})
    return terms | {"scoring": scoring | {"variants": variants}} if variants else terms


def _from(start: Path, path: Path) -> str:
    return Path(os.path.relpath(path, start)).as_posix()


def _require_sound(context: Context) -> None:
    audit, passed = run_gates(context)
    if not passed:
        findings = (finding for finding in audit.findings if finding.status != "note")
        lines = (f"{finding.message} {some(finding.rows, 2)}" for finding in findings)
        raise GateError(
            "\n".join(["No number was checked, since the predictions fail a gate.", *lines])
        )
