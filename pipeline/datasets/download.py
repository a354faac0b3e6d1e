"""Fetching a dataset's archive into the user's cache."""

import zipfile
from pathlib import Path

import httpx
from platformdirs import user_cache_path
from tqdm import tqdm

from studylock.specs import limits
from studylock.specs.errors import RunError
from studylock.specs.folder import replacing
from studylock.specs.hashing import digest


def download(url: str) -> Path:
    """The archive is not trusted: each file in it is checked against its hash when read."""
    path = user_cache_path("studylock") / "downloads" / f"{digest(url)[:16]}.zip"
    if path.exists():
        return path
    advice = "Download it yourself, and pass its folder with --data."
    try:
        with (
            replacing(path) as draft,
            httpx.stream("GET", url, follow_redirects=True, timeout=60) as reply,
        ):
            if reply.status_code != 200:
                raise RunError(f"{url} answered with status {reply.status_code}. {advice}")
            size = int(reply.headers.get("content-length", 0)) or None
            with (
                draft.open("wb") as file,
                tqdm(total=size, unit="B", unit_scale=True, disable=None) as bar,
            ):
                for chunk in reply.iter_bytes():
                    bar.update(file.write(chunk))
                    if file.tell() > limits.ARCHIVE_MEMBER_BYTES:
                        raise RunError(
                            f"{url} is over {limits.ARCHIVE_MEMBER_BYTES:,} bytes. "
                            "Download it yourself, and give --data its folder."
                        )
            if not zipfile.is_zipfile(draft):
                raise RunError(f"{url} did not send a zip archive. {advice}")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise RunError(f"Cannot download {url}: {error}. {advice}") from None
    return path
