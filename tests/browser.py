"""Opening a report in headless Chromium, as a reviewer would."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

import studylock

# Without these, Chromium calls home as it starts.
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@contextmanager
def opened(report, width=1280, **options):
    """A page that must finish with no console error and no request but its own."""
    chromium = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    if not chromium:
        pytest.skip("needs Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    url, problems = Path(report).resolve().as_uri(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(viewport={"width": width, "height": 900}, **options)
        page.on(
            "console", lambda message: message.type == "error" and problems.append(message.text)
        )
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on(
            "request", lambda r: r.url == url or r.url.startswith("data:") or problems.append(r.url)
        )
        page.goto(url)
        yield page
        browser.close()
    assert problems == []


def follow_accuracy(report, study, **options):
    """Click the first accuracy, and work it out again from the rows that it leads to."""
    with opened(report) as page:
        number = page.locator("#table-recognition td button").first
        shown = number.inner_text().split()[0]
        number.click()
        facts = page.locator("#number").inner_text()
        assert all(
            word in facts for word in ("Claim", "Formula", "Conventions", "version 1", "Evidence")
        )
        query = page.locator("#number pre").inner_text()
        page.click("#show-rows")

        def matching():
            return int(
                page.locator("#found")
                .inner_text()
                .split(" matching")[0]
                .split()[-1]
                .replace(",", "")
            )

        total = matching()
        assert page.locator("#rows tbody tr").count() == min(total, 25)
        page.select_option("[name=correct]", "1")
        assert f"{matching() / total:.4f}" == shown
        assert len(studylock.sql(study, query, **options).rows) == total
        assert (
            len(studylock.sql(study, page.locator("#query").inner_text(), **options).rows)
            == matching()
        )

        page.set_viewport_size({"width": 375, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
