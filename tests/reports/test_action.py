"""The GitHub action's own steps, and the pre-commit hook."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from branches import commit, tracked_repository, version, write_log
from ruamel.yaml import YAML
from samples import ENVIRONMENT, REPOSITORY, cli, git, write

import studylock

ACTION = YAML(typ="safe").load(REPOSITORY / "action.yml")
AWKWARD = "evals/my study; touch ran"


def run_action(server, github=(), **inputs):
    """As a runner would, with this environment in place of the one that the action installs."""
    temp = Path("runner").absolute()
    shutil.rmtree(temp, ignore_errors=True)
    for name, program in (
        ("python", sys.executable),
        ("studylock", Path(sys.executable).with_name("studylock")),
    ):
        write(temp / "studylock/bin" / name, f'#!/bin/sh\nexec "{program}" "$@"\n').chmod(0o755)
    known = {"github.token": "a-token", "github.workspace": str(Path.cwd()), **dict(github)}

    def filled(text):
        def value(found):
            return next(
                filter(None, (known.get(each.strip()) for each in found[1].split("||"))), ""
            )

        return re.sub(r"\$\{\{(.*?)\}\}", value, text)

    for name, spec in ACTION["inputs"].items():
        known[f"inputs.{name}"] = inputs.get(name.replace("-", "_")) or filled(
            spec.get("default", "")
        )
    environment = os.environ | {
        "GITHUB_ACTIONS": "true",
        "GITHUB_API_URL": server.url,
        "GITHUB_REPOSITORY": "owner/repo",
        "GITHUB_OUTPUT": str(temp / "output"),
        "RUNNER_TEMP": str(temp),
    }
    done = {}
    for step in ACTION["runs"]["steps"]:
        if step.get("id") == "audit" or (step.get("id") == "comment" and inputs.get("comment")):
            own = {name: filled(text) for name, text in step["env"].items()}
            own["GITHUB_STEP_SUMMARY"] = str(write(temp / f"{step['id']}.md", ""))
            done[step["id"]] = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                cwd=filled(step.get("working-directory", ".")),
                env=environment | own,
                capture_output=True,
                text=True,
            )
    return done, (temp / "audit.md").read_text(encoding="utf-8")


def test_the_action_audits_several_studies_in_a_shallow_clone_and_keeps_one_comment(server):
    Path("origin").mkdir()
    os.chdir("origin")
    tracked_repository(AWKWARD)
    shutil.copytree(AWKWARD, "other/study")
    commit()
    base = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    git("switch", "--create", "worse")
    write_log(range(100, 130), study=AWKWARD)
    studylock.run(AWKWARD)
    commit()
    os.chdir("..")
    git("clone", "--depth=1", Path("origin").absolute().as_uri(), "sub")
    assert f"git fetch origin {base}" in cli("audit", f"sub/{AWKWARD}", "--against", base).stderr

    pull = {"github.event.pull_request.base.sha": base, "github.event.pull_request.number": "7"}
    server.script += [(403, {}, {}), (200, {}, []), (201, {}, {})]
    studies = f"{AWKWARD}\nother/study\n"
    done, summary = run_action(server, pull, study=studies, working_directory="sub", comment="true")
    assert [each.returncode for each in done.values()] == [1, 0], done
    assert f"::error file={AWKWARD}/protocol.yaml,line=" in done["audit"].stdout
    assert ("FAILED: rules" in summary, "PASSED" in summary, "14 broken" in summary) == (True,) * 3
    assert [*Path("sub/studylock-out").glob("*/report.html")] == [
        Path("sub/studylock-out/study/report.html")
    ]
    assert not [*Path().rglob("ran")]
    posted = server.seen[-1]
    assert (posted.method, posted.path) == ("POST", "/repos/owner/repo/issues/7/comments")
    assert (posted.headers["authorization"], posted.json["body"].endswith(summary)) == (
        "Bearer a-token",
        True,
    )

    copied = {"id": 1, "body": posted.json["body"], "user": {"type": "User", "login": "someone"}}
    ours = copied | {"id": 2, "user": {"type": "Bot", "login": "github-actions[bot]"}}
    more = {"Link": f'<{server.url}/more>; rel="next"'}
    server.script += [(403, {}, {}), (200, more, [copied]), (200, {}, [ours]), (200, {}, {})]
    done, _ = run_action(server, pull, study="sub/gone", against="HEAD", comment="true")
    patched = server.seen[-1]
    assert (done["audit"].returncode, patched.method) == (2, "PATCH")
    assert (patched.path, "COULD NOT RUN" in patched.json["body"]) == (
        "/repos/owner/repo/issues/comments/2",
        True,
    )

    server.script += [(403, {}, {}), (200, {}, []), (403, {}, {})]  # as for a fork
    done, _ = run_action(server, pull, study="sub/gone", comment="true")
    assert (done["comment"].returncode, done["comment"].stdout.startswith("::warning")) == (0, True)


def test_the_action_holds_a_pull_request_to_the_commit_that_was_really_merged(server):
    def head():
        return subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()

    Path("origin").mkdir()
    os.chdir("origin")
    study = tracked_repository()
    pull = {"github.event.pull_request.base.sha": head()}
    version(range(100, 104))
    commit()
    git("switch", "--create", "worse")
    version(range(100, 110))
    commit()
    pull["github.event.pull_request.head.sha"] = head()
    git("switch", "main")
    git("merge", "--no-ff", "--no-edit", "worse")
    os.chdir("..")
    git("clone", "--depth=1", Path("origin").absolute().as_uri(), "sub")
    done, summary = run_action(server, pull, study=str(study), working_directory="sub")
    assert (done["audit"].returncode, "6 broken" in summary) == (1, True)


def test_no_input_is_pasted_into_a_script():
    assert [step for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")] == []


def test_the_hook_sees_history_from_a_worktree():
    """There git gives a hook GIT_DIR, which would make the study's folder the repository's top."""
    [hook] = YAML(typ="safe").load(REPOSITORY / ".pre-commit-hooks.yaml")
    Path("repo").mkdir()
    os.chdir("repo")
    tracked_repository("evals/study")
    script = f"#!/bin/sh\nexec {hook['entry']} --against=main evals/study\n"
    write(".git/hooks/pre-commit", script).chmod(0o755)
    git("worktree", "add", "../tree")
    os.chdir("../tree")
    for wrong in range(100, 118), range(100, 120):
        write_log(wrong, study="evals/study")
        studylock.run("evals/study")
    with (
        pytest.MonkeyPatch.context() as patch,
        pytest.raises(subprocess.CalledProcessError) as stop,
    ):
        patch.setenv("PATH", ENVIRONMENT["PATH"])
        commit()
    assert b"FAILED: rules" in stop.value.stderr


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_the_workflows_pass_actionlint():
    """Those of the docs use the action in this repository, so that its inputs are checked too."""
    git("init")
    shutil.copy(REPOSITORY / "action.yml", ".")
    shutil.copytree(REPOSITORY / ".github", ".github")
    docs = "".join(each.read_text(encoding="utf-8") for each in (REPOSITORY / "docs").glob("*.md"))
    found = re.findall(r"^on: pull_request\n.*?(?=^END|^```)", docs, re.DOTALL | re.MULTILINE)
    for index, text in enumerate(found):
        write(f".github/workflows/docs-{index}.yml", text.replace("OWNER/studylock@COMMIT", "./"))
    done = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert (len(found), done.returncode, done.stdout) == (1, 0, "")
