"""Opening a report in headless Chromium, as a reviewer would."""

import base64
import re
import shutil
import zlib
from contextlib import ExitStack, contextmanager
from decimal import Decimal
from functools import cache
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
_RUNNING = ExitStack()


@cache
def _browser():
    """Starting it takes longer than most pages do. Each page still gets a context of its own."""
    chromium = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    if not chromium:
        pytest.skip("needs Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    playwright = _RUNNING.enter_context(sync_playwright())
    return _RUNNING.enter_context(playwright.chromium.launch(executable_path=chromium, args=QUIET))


def close_browser():
    _browser.cache_clear()
    _RUNNING.close()


@contextmanager
def opened(report, width=1280, **options):
    """A page that must finish with no console error and no request but its own."""
    url, problems = Path(report).resolve().as_uri(), []
    with _browser().new_page(viewport={"width": width, "height": 900}, **options) as page:
        page.on(
            "console", lambda message: message.type == "error" and problems.append(message.text)
        )
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on(
            "request", lambda r: r.url == url or r.url.startswith("data:") or problems.append(r.url)
        )
        page.goto(url)
        page.wait_for_selector("#found:not(:empty)")
        yield page
    assert problems == []


def matching(page):
    return int(page.locator("#found").inner_text().split(" matching")[0].replace(",", ""))


def page_data(report):
    packed = re.search(r'id="report-data">(.*?)<', Path(report).read_text(encoding="utf-8"))[1]
    return zlib.decompress(base64.b64decode(packed)).decode()


# Each column of each table is one kind of number. On a long page, only its first is opened.
OPEN_EACH_KIND = """async (every) => {
  const kinds = {};
  const links = document.querySelectorAll('main a[href^="#number="]');
  for (const link of links) {
    const block = link.closest("[id]").id;
    (kinds[`${block} ${link.closest("td")?.cellIndex ?? link.hash}`] ??= []).push(link);
  }
  const chosen = Object.values(kinds).flatMap((own) => (every ? own : [own[0], own.at(links.length > 1000 ? 0 : -1)]));
  const click = (link) => new Promise((done) => {
    addEventListener("hashchange", done, { once: true });
    link.click();
  });
  const found = [];
  for (const link of new Map(chosen.map((each) => [each.hash, each])).values()) {
    await click(link);
    const terms = [...document.querySelectorAll("#number dt")];
    const facts = Object.fromEntries(terms.map((dt) => [dt.textContent, dt.nextSibling.textContent]));
    const name = document.querySelector("#number-name").textContent;
    const rows = document.querySelector("#show-rows");
    if (!rows.hidden) await click(rows);
    const [listed, query] = ["#found", "#query"].map((id) => document.querySelector(id).textContent);
    found.push({ ...facts, name, shown: link.textContent, listed, query });
  }
  return found;
}"""


def follow_numbers(report, study, every=False, **options):
    """Open each kind of number, and get its value and its count of rows again from its SQL."""
    with opened(report) as page:
        numbers = page.evaluate(OPEN_EACH_KIND, every)
        page.set_viewport_size({"width": 375, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
    queries = {each["SQL for it"] for each in numbers}
    queries |= {f"SELECT count(*) FROM ({n['query']})" for n in numbers if "Rows" in n}
    # Many in each call, since each call opens the warehouse.
    ordered, answers = sorted(queries), {}
    for some in (ordered[at : at + 40] for at in range(0, len(ordered), 40)):
        whole = ", ".join(f"(SELECT #1 FROM ({each}\n))" for each in some)
        answers |= zip(
            some, studylock.sql(study, f"SELECT {whole}", **options).rows[0], strict=True
        )
    for each in numbers:
        value = answers[each["SQL for it"]]
        if value is None or isinstance(value, str):
            assert (value or "undefined") == each["Value"], each
        else:
            assert float(value) == pytest.approx(float(each["Value"]), 1e-9, 1e-12), each
            if "printed as" not in each["Claim"]:
                shown = Decimal(each["shown"].split()[0].replace(",", ""))
                last_digit = 10.0 ** shown.as_tuple().exponent
                assert float(shown) == pytest.approx(float(value), abs=0.51 * last_digit), each
        if "Rows" in each:
            count = answers[f"SELECT count(*) FROM ({each['query']})"]
            assert each["query"] == each["SQL for its rows"]
            assert each["listed"].startswith(f"{count:,} matching"), each
            assert each["Rows"].split(", of")[0] == f"{count:,}"
    return numbers
