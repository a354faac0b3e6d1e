import gc
import hashlib
import os
import shutil
from pathlib import Path

import pytest
from browser import close_browser
from hypothesis import settings
from papers import three_model_study
from samples import log_study, repeated_study, sensor_study, table_study, text_study, tidy_study
from server import ScriptedServer

import studylock
from studylock.checks import validating

gc.set_threshold(100_000)  # as in the command
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def sealed_off(tmp_path_factory):
    """No test can reach a real service, use a real key or touch the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(
                ("TYPESAFE_", "ANTHROPIC_", "OPENAI_", "GITHUB_", "GIT_")
            ) or name.lower().endswith("_proxy"):
                patch.delenv(name)
        patch.delenv("STUDYLOCK_TRACEBACK", raising=False)
        patch.setenv("TYPESAFE_BASE_URL", "http://127.0.0.1:1")
        patch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:1")
        patch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1")
        patch.setenv("GX_ANALYTICS_ENABLED", "false")
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


VALIDATED = {}


@pytest.fixture(autouse=True)
def each_suite_once(request, monkeypatch):
    """Most tests audit the same evidence again, and the same suite on the same facts is slow."""
    validate = validating.validate

    def remembered(frame, expectations, detail, **about):
        terms = [repr(each.configuration) for each in expectations]
        key = hashlib.sha256(
            repr((frame.to_dict("list"), [*frame.dtypes], terms, detail, about)).encode()
        ).digest()
        if key not in VALIDATED:
            VALIDATED[key] = validate(frame, expectations, detail, **about)
        return VALIDATED[key]

    if request.path.stem not in ("test_suites", "test_contracts", "test_large"):
        monkeypatch.setattr(validating, "validate", remembered)


@pytest.fixture(scope="module", autouse=True)
def one_browser_for_each_file():
    """No longer, since Playwright occupies the thread's event loop."""
    yield
    close_browser()


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("STUDYLOCK_DATA"):
        pytest.skip("needs the real recordings: set STUDYLOCK_DATA to their folder")
    return Path(__file__).parents[1] / os.environ["STUDYLOCK_DATA"]


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server(monkeypatch):
    with ScriptedServer() as running:
        running.stand_in_for_services(monkeypatch)
        yield running


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """Each sample study, recorded once."""
    made = {}

    def get(name):
        if name not in made:
            folder = tmp_path_factory.mktemp(name) / "study"
            {
                "log": log_study,
                "table": table_study,
                "sensor": sensor_study,
                "repeated": repeated_study,
                "text": text_study,
                "tidy": tidy_study,
            }[name](folder)
            studylock.freeze(folder)
            with ScriptedServer() as running, pytest.MonkeyPatch.context() as patch:
                running.stand_in_for_services(patch)
                studylock.run(folder, data=folder.parent, jobs=1, confirm=lambda _: True)
            made[name] = folder
        return made[name]

    return get


@pytest.fixture
def log(recorded):
    return shutil.copytree(recorded("log"), Path("study"))


@pytest.fixture
def table(recorded):
    return shutil.copytree(recorded("table"), Path("study"))


@pytest.fixture
def sensor(recorded):
    return shutil.copytree(recorded("sensor"), Path("study"))


@pytest.fixture
def tidy(recorded):
    return shutil.copytree(recorded("tidy"), Path("study"))


@pytest.fixture
def repeated(recorded):
    return shutil.copytree(recorded("repeated"), Path("study"))


@pytest.fixture(scope="session")
def three_models(tmp_path_factory):
    return three_model_study(tmp_path_factory.mktemp("three") / "study")


@pytest.fixture
def paper_study(three_models):
    return shutil.copytree(three_models, Path("study"))
