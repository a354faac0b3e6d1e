"""On GitHub Actions: the job's summary, and one comment that each run brings up to date."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from studylock.reports.escaping import annotation, code, fenced
from studylock.specs.hashing import digest

if TYPE_CHECKING:
    import httpx

MOST_CHARACTERS = 65_000


def is_the_runner() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def add_to_job_summary(text: str) -> None:
    if is_the_runner() and (path := os.environ.get("GITHUB_STEP_SUMMARY")):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(f"{text}\n")


def could_not_run(study: str, lines: list[str]) -> str:
    return (
        f"## {code(study)}\n\n**COULD NOT RUN. No report was rendered.**\n\n{fenced(lines[:20])}\n"
    )


def post(client: "httpx.Client", repository: str, pull: int, name: str, text: str) -> None:
    """`name` tells apart the comments of several jobs."""
    marker = f"<!-- studylock {digest(name)[:12]} -->\n"
    body = {"body": marker + _fitted(text)}
    # A workflow's own token has no user, and writes as a bot.
    user = client.get("user")
    login = user.json()["login"] if user.is_success else None
    for comment in _comments(client, f"repos/{repository}/issues/{pull}/comments"):
        author = comment.get("user") or {}
        is_ours = author.get("login") == login if login else author.get("type") == "Bot"
        if is_ours and (comment.get("body") or "").startswith(marker):
            address = f"repos/{repository}/issues/comments/{int(comment['id'])}"
            client.patch(address, json=body).raise_for_status()
            return
    client.post(f"repos/{repository}/issues/{pull}/comments", json=body).raise_for_status()


def _comments(client: "httpx.Client", address: str) -> Iterator[dict[str, Any]]:
    for page in range(1, 101):
        response = client.get(address, params={"per_page": 100, "page": page}).raise_for_status()
        yield from response.json()
        if "next" not in response.links:
            return


def _fitted(text: str) -> str:
    """Several studies may not fit. Then each keeps its title and its verdict."""
    if len(text) <= MOST_CHARACTERS:
        return text
    verdicts = [line for line in text.splitlines() if line.startswith(("## ", "**"))]
    return "\n\n".join(["The job's summary has the details.", *verdicts])[:MOST_CHARACTERS]


def main(summary: Path, name: str, pull: str) -> None:
    """A comment that cannot be sent, as from a fork, leaves the audit's verdict alone."""
    import httpx

    if not pull:
        return
    headers = {
        "Authorization": f"Bearer {os.environ['GITHUB_TOKEN']}",
        "Accept": "application/vnd.github+json",
    }
    text = (summary.exists() and summary.read_text("utf-8")) or "**The audit did not run.**"
    try:
        with httpx.Client(
            base_url=os.environ["GITHUB_API_URL"], headers=headers, timeout=30
        ) as client:
            post(client, os.environ["GITHUB_REPOSITORY"], int(pull), name, text)
    except httpx.HTTPError as error:
        cause = str(error).partition("\n")[0]
        why = f"No comment was sent: {cause}. The job needs `pull-requests: write`."
        print(f"::warning title=studylock::{annotation(why)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
