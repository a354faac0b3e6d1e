"""The command line: a thin layer over `studylock.api`."""

import gc
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, get_args

import click

from studylock import api, questions
from studylock.evaluation import Format
from studylock.specs.errors import InputError, StudylockError, some
from studylock.specs.folder import Folder

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
study = click.argument("study")
root = click.option(
    "--root", type=FOLDER, help="A folder outside the study that its specs may read."
)
rehearse = click.option("--rehearse", is_flag=True, help="Use the rehearsal, which is simulated.")
data = click.option(
    "--data",
    type=click.Path(exists=True, path_type=Path),
    help="A folder or zip with the raw data.",
)
datasets = click.option(
    "--dataset", "datasets", multiple=True, metavar="NAME", help="Only this dataset. Repeatable."
)
models = click.option(
    "--model", "models", multiple=True, metavar="NAME", help="Only this model. Repeatable."
)
jobs = click.option(
    "--jobs",
    type=click.IntRange(min=1),
    callback=lambda _, __, value: value or -1,
    help="How many processes to work in. By default, one for each core.",
)
claims = click.option(
    "--claims",
    multiple=True,
    metavar="FILE",
    help="Another claims file, beside the study's own. Repeatable.",
)
against = click.option(
    "--against",
    metavar="GIT_REF",
    help="Hold the study to what it was where HEAD left this commit.",
)

predictions = click.argument("paths", metavar="PREDICTIONS...", nargs=-1, required=True)
save = click.option("--save", metavar="DIR", help="Keep the result as a study in this folder.")


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except (KeyboardInterrupt, click.Abort):
            click.echo("error: Stopped. Finished work is kept; run again to resume.", err=True)
            ctx.exit(130)
        except Exception as error:
            ctx.exit(_report(error)[0])


def _report(error: Exception) -> tuple[int, list[str]]:
    """Print an error, and return its exit code and the lines printed."""
    from studylock.reports.escaping import line

    if isinstance(error, StudylockError):
        message, code = str(error), error.exit_code
    elif os.environ.get("STUDYLOCK_TRACEBACK"):
        raise error
    else:  # never exit 1 here, which means that a gate failed
        message, code = f"Could not run: {type(error).__name__}: {error}", 3
        message += "\nTo see where, as in a plug-in of yours, set STUDYLOCK_TRACEBACK=1."
    lines = [f"error: {line(text)}" for text in message.splitlines() or [""]]
    click.echo("\n".join(lines), err=True)
    return code, lines


def _print(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(line)


def _warn(stale: Sequence[str], lacking: Sequence[str] = ()) -> None:
    from studylock.reports.escaping import line

    for why in stale:
        click.echo(line(f"warning: the evidence is stale: {why.rstrip('.')}."), err=True)
    if lacking:
        gaps = f"this evidence is missing or damaged: {some(lacking)}"
        click.echo(f"warning: the answer is partial, since {gaps}.", err=True)


def _show_progress() -> None:
    import logging

    logger = logging.getLogger("studylock")
    logger.handlers, logger.propagate = [logging.StreamHandler()], False
    logger.setLevel(logging.INFO)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="studylock")
def main() -> None:
    """Score predictions, freeze a study, and check each printed number.

    Start with `check` or `evaluate`, which need no study.

    STUDY is a folder, or a bundled study: banking77, jev-har, jev-har-replication or
    loso-normalisation.

    Exit codes: 0 success; 1 a gate failed or evidence is missing; 2 bad input; 3 could not run.
    """


@main.command()
@predictions
@questions.reading
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    metavar="NAME",
    help="Such as roc_auc or ndcg@10, in place of the main ones. Repeatable.",
)
@click.option(
    "--format", "layout", type=click.Choice(get_args(Format)), default="table", show_default=True
)
@save
def evaluate(
    paths: list[str], metrics: list[str], layout: Format, save: str | None, **given: Any
) -> None:
    """Score files of predictions, with intervals, and compare their models."""
    from studylock.pipeline.drafts.settling import typed_value
    from studylock.reports.escaping import line

    asked = [typed_value("--metric", text) for text in metrics]
    result, taken = questions.asking(
        lambda options: api.evaluate_files(paths, options, asked), **given
    )
    click.echo("".join(f"{line(text)}\n" for text in taken), err=layout != "table")
    click.echo(result.text(layout), nl=False)
    if save:
        name = Folder(result.save(save)).argument
        click.echo(
            f"Saved {save}, with a copy of the files. Next: studylock audit {name}", err=True
        )


@main.command()
@click.argument("manuscript")
@predictions
@questions.reading
@click.option(
    "--means",
    multiple=True,
    metavar="WORDS=NAME",
    help="The model, dataset or metric that some words of the manuscript stand for. Repeatable.",
)
@click.option(
    "--format", "layout", type=click.Choice(["table", "json"]), default="table", show_default=True
)
@save
def check(
    manuscript: str, paths: list[str], means: list[str], layout: str, save: str | None, **given: Any
) -> None:
    """Name each wrong number in a manuscript, given only its predictions."""
    from studylock.reports.terminal import checked

    meanings = questions.pairs("--means", means, str.rpartition)
    result = questions.asking(
        lambda options: api.check(manuscript, *paths, **vars(options), means=meanings, save=save),
        **given,
    )
    if result.saved:
        name = Folder(result.saved, result.root).argument
        click.echo(
            f"Saved {save}, which reads the files where they lie. Next: studylock audit {name}",
            err=True,
        )
    elif save:
        click.echo(f"{save} was not saved, since it would check no number.", err=True)
    click.echo(checked.as_json(result) if layout == "json" else checked.as_text(result), nl=False)
    sys.exit(not result.passed)


@main.command()
@click.argument("directory", metavar="DIR")
@click.option(
    "--from",
    "from_study",
    metavar="NAME",
    help="Copy this study's protocol and claims, and freeze them.",
)
@click.option(
    "--from-log",
    metavar="PATH",
    help="Copy in this log, or this folder of logs, and draft a protocol.",
)
@click.option(
    "--tracked", is_flag=True, help="Each pull request may replace the log. Draft its rules."
)
@click.option(
    "--made-by",
    multiple=True,
    metavar="PATTERN",
    help="Code or weights that the log comes from. Repeatable.",
)
def init(directory: str, from_study: str | None, **options: Any) -> None:
    """Start a study."""
    from studylock.reports.escaping import line

    _print(map(line, api.init(directory, from_study=from_study, **options)))
    name = Folder(Path(directory)).argument
    if from_study:
        click.echo(f"Created and froze {directory}. Next: studylock run {name}")
        click.echo("To try it with no data, keys or cost, add --rehearse.")
    else:
        protocol = Path(directory, "protocol.yaml")
        click.echo(f"Drafted {protocol}. Check it, then: studylock freeze {name}")


@main.command()
@study
@root
def freeze(study: str, root: Path | None) -> None:
    """Freeze the protocol."""
    version = api.freeze(study, root=root)
    click.echo(f"Frozen as version {version.number}: {version.hash}")


@main.command()
@study
@click.option("--reason", required=True, help="Why. It goes into the lock and the report.")
@root
def amend(study: str, reason: str, root: Path | None) -> None:
    """Record a change to a frozen protocol, or to an imported file."""
    version = api.amend(study, reason, root=root)
    _print(f"changed {change.term}" for change in version.changes)
    if version.inputs_changed:
        click.echo(f"changed since the import: {some(version.inputs_changed)}")
    if version.decisions_existed:
        click.echo("Decisions already existed, so the numbers that this changes are post hoc.")
    click.echo(f"Frozen as version {version.number}: {version.hash}")


@main.command()
@study
@click.argument("rules", metavar="RULE...", nargs=-1, required=True)
@click.option(
    "--reason", required=True, help="Why. It goes into the lock, summaries and the report."
)
@against
@root
def waive(study: str, rules: list[str], reason: str, **options: Any) -> None:
    """Accept this version's failure of a rule, or of made_by, and no later one."""
    for rule, conditions in api.waive(study, rules, reason, **options).items():
        click.echo(f"Waived {rule} for this version of {some(conditions)}.")
    click.echo("Commit protocol.lock.")


@main.command()
@study
@click.option(
    "--authority", required=True, metavar="URL", help="It is sent one hash, and nothing else."
)
@root
def stamp(study: str, authority: str, root: Path | None) -> None:
    """Have an RFC 3161 authority sign the time of the lock's newest entry."""
    made = api.stamp(study, authority, root=root)
    click.echo(f"Stamped version {made.version} of the protocol at {made.at}. Commit {made.path}.")


@main.command()
@study
@click.option("--reason", help="Why protocol.yaml is not simply what both sides made of it.")
@root
def merge(study: str, reason: str | None, root: Path | None) -> None:
    """Settle the lock and the manifest, during or after a git merge or rebase."""
    from studylock.reports.terminal import commands

    _print(commands.merge(api.merge(study, reason, root=root), Folder.find(study, root).argument))


@main.command()
@study
@data
@datasets
@models
@jobs
@click.option("--scheduler", metavar="ADDRESS", help="Send folds to this Dask scheduler.")
@click.option(
    "--rehearse", is_flag=True, help="Try the whole protocol on stand-ins, with no keys or data."
)
@click.option("--yes", is_flag=True, help="Send paid requests without asking.")
@click.option("--max-usd", type=click.FloatRange(min=0), help="Stop before this run spends more.")
@root
def run(study: str, yes: bool, **options: Any) -> None:
    """Record the evidence that is missing. A stopped run resumes."""

    def confirm(estimate: str) -> bool:
        click.echo(estimate, err=True)
        return yes or (questions.is_at_a_terminal() and click.confirm("Send them?", err=True))

    _show_progress()
    recorded = api.run(study, confirm=confirm, **options)
    stages = "stages" if len(recorded) > 1 else "stage"
    done = f"Recorded {len(recorded)} {stages}" if recorded else "Nothing to do"
    if options["rehearse"]:
        done += " (simulated)"
    name = Folder.find(study, options["root"], options["rehearse"]).argument
    click.echo(f"{done}. Next: studylock audit {name}")


@main.command()
@study
@data
@datasets
@models
@click.option("--folds", type=click.IntRange(min=1), help="Only the first N folds of each model.")
@jobs
@root
def verify(study: str, **options: Any) -> None:
    """Execute recorded folds again, and name each decision that differs."""
    from studylock.reports.terminal import commands

    _show_progress()
    result = api.verify(study, **options)
    _print(commands.verification(result))
    sys.exit(not result.passed)


@main.command()
@click.argument("studies", metavar="STUDY...", nargs=-1, required=True)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    help="By default, out/STUDY. Several studies each get a folder in it.",
)
@against
@claims
@rehearse
@root
@click.option(
    "--authority-root",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Your own copy of the root certificates that time stamps must lead to, as PEM.",
)
@click.pass_obj
def audit(own_process: str | None, /, studies: list[str], out: Path | None, **options: Any) -> None:
    """Run every gate, and render the report only if they pass."""
    from studylock.reports.output import folders

    if len(studies) > 1 and options["claims"]:
        raise InputError("--claims goes with one study. Audit each by itself.")
    if own_process and len(studies) == 1:
        gc.disable()  # one audit leaves little garbage, and then the process ends
    places = folders(studies, out, options["rehearse"])
    sys.exit(max([_audit(study, place, options) for study, place in places.items()]))


def _audit(study: str, out: Path, options: dict[str, Any]) -> int:
    from studylock.reports import output
    from studylock.reports.exports import github

    try:
        result = api.audit(study, out=out, **options)
    except Exception as error:
        code, lines = _report(error)
        github.add_to_job_summary(github.could_not_run(study, lines))
        return code
    from studylock.reports.terminal import verdict

    click.echo(verdict.terminal(result))
    click.echo(
        f"Report: {out / 'report.html'}" if result.passed else f"Findings: {out / 'findings.json'}"
    )
    if github.is_the_runner():
        _print(verdict.github_annotations(result, os.environ.get("GITHUB_WORKSPACE", ".")))
        github.add_to_job_summary((out / output.SUMMARY).read_text(encoding="utf-8"))
    return result.exit_code


@main.command()
@study
@click.argument("manuscript", type=click.Path(exists=True, dir_okay=False))
@click.option("--write", is_flag=True, help="Add the draft to claims.yaml.")
@root
def bind(study: str, manuscript: str, **options: Any) -> None:
    """Draft the claims for a manuscript's tables, and list the numbers left over."""
    from studylock.reports.terminal import commands

    result = api.bind(study, manuscript, **options)
    if not result.written_to:
        click.echo(result.text, nl=False)
    for line in commands.binding(result):
        click.echo(line, err=not result.written_to)


@main.command()
@study
@click.option("--check", is_flag=True, help="Only say what would change.")
@click.option(
    "--claim",
    "forced",
    multiple=True,
    metavar="ID",
    help="Rewrite this claim, row or table even where update has doubts. Repeatable.",
)
@against
@claims
@root
def update(study: str, check: bool, **options: Any) -> None:
    """Rewrite the claimed numbers from the evidence, and show what changed."""
    from studylock.reports.terminal import commands

    result = api.update(study, check=check, **options)
    _print(commands.update(result, check))
    click.echo(f"Next: studylock audit {Folder.find(study, options['root']).argument}")
    sys.exit(bool(result.left or (check and result.changed)))


@main.command()
@study
@click.argument("query")
@click.option(
    "--format",
    "layout",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    show_default=True,
)
@claims
@rehearse
@root
def sql(study: str, query: str, layout: str, **options: Any) -> None:
    """Ask in read-only SQL, also about a study that is partial or failing."""
    from studylock.reports.terminal.grids import FORMATS

    result = api.sql(study, query, **options)
    if result.simulated:
        click.echo("note: this study's decisions are simulated.", err=True)
    _warn(result.stale, result.lacking)
    click.echo(FORMATS[layout](result.columns, result.rows), nl=False)


@main.command()
@study
@click.argument("claim")
@claims
@rehearse
@root
def explain(study: str, claim: str, **options: Any) -> None:
    """Follow a printed number down to its rows."""
    from studylock.reports.terminal import commands

    result = api.explain(study, claim, **options)
    _warn(result.stale, result.lacking)
    _print(commands.explanation(result))


@main.command()
@click.argument("first", metavar="STUDY")
@click.argument("second", metavar="[STUDY]", required=False)
@against
@root
def diff(first: str, second: str | None, **options: Any) -> None:
    """Show what changed between two studies, or in one since its previous version."""
    from studylock.reports.terminal import commands

    result = api.diff(first, second, **options)
    _warn(result.stale)
    _print(commands.comparison(result))


@main.command()
@study
@data
@jobs
@rehearse
@root
def drill(study: str, **options: Any) -> None:
    """Plant faults in a copy, and show that the gates catch them."""
    from studylock.reports.terminal import commands

    trials = api.drill(study, **options)
    _print(commands.drill(trials))
    sys.exit(not all(trial.as_expected for trial in trials if trial.tried))
