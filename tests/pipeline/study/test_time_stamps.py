"""RFC 3161 time stamps, from `openssl ts` behind a loopback server."""

import hashlib
import shutil
import subprocess
from pathlib import Path

import pytest
from branches import commit, conflicts, tracked_repository, version, write_log
from samples import broken, cli, edit, git, write

import studylock
from studylock.pipeline.study import time_stamps
from studylock.specs.folder import Folder
from studylock.specs.lock import Lock
from studylock.specs.study import Study

pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
CONFIGURATION = """
    [tsa]
    default_tsa = simulated
    [simulated]
    serial = serial
    signer_cert = signer.pem
    signer_key = signer.key
    signer_digest = sha256
    default_policy = 1.2.3.4
    digests = sha256
    ess_cert_id_alg = sha256
    """
FAILS = {("protocol", "time_stamp")}


def openssl(folder, arguments, given=None):
    command = ["openssl", *arguments.split()]
    return subprocess.run(command, cwd=folder, input=given, capture_output=True, check=True).stdout


@pytest.fixture(scope="module")
def authorities(tmp_path_factory):
    """Two, whose names are alike and whose keys are not."""
    folders = [tmp_path_factory.mktemp("authority") for _ in range(2)]
    new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    for folder in folders:
        write(folder / "tsa.cnf", CONFIGURATION)
        write(folder / "serial", "01\n")
        openssl(folder, f"{new} -subj /CN=Root -keyout root.key -out root.pem")
        uses = "-addext extendedKeyUsage=critical,timeStamping -addext basicConstraints=CA:FALSE"
        signed = "-CA root.pem -CAkey root.key"
        openssl(
            folder, f"{new} -subj /CN=Simulated {uses} {signed} -keyout signer.key -out signer.pem"
        )
    return folders


@pytest.fixture
def stamp(server, authorities):
    def reply(seen):
        return (
            200,
            {},
            openssl(authorities[0], "ts -reply -config tsa.cnf -queryfile /dev/stdin", seen.body),
        )

    server.default = reply
    return lambda study="study": studylock.stamp(study, server.url).path


def failures(authority=None, **options):
    root = authority and authority / "root.pem"
    return broken(studylock.audit("study", authority_root=root, out="out/study", **options))


def report():
    return Path("out/study/report.md").read_text("utf-8")


def test_a_stamp_proves_that_the_terms_existed_and_only_a_hash_is_sent(server, stamp, authorities):
    study = tracked_repository()
    assert (failures(authorities[0]), "time stamp by" in report()) == (set(), False)
    assert cli("stamp", study, "--authority", server.url).exit_code == 0
    [seen], [token] = server.seen, (study / "stamps").iterdir()
    head = Lock.read(study / "protocol.lock").head.encode()
    assert (len(seen.body) < 80, hashlib.sha256(head).digest() in seen.body) == (True, True)
    openssl(".", f"ts -verify -data /dev/stdin -in {token} -CAfile {authorities[0]}/root.pem", head)
    version(range(100, 110))
    assert failures(authorities[0]) == set()
    assert "by CN=Simulated proves that version 1 of the protocol existed by" in report()
    assert (failures(), "Simulated proves" in report(), "was not verified" in report()) == (
        set(),
        False,
        True,
    )
    assert (failures(authorities[1]), len(server.seen)) == (FAILS, 1)
    commit()
    token.unlink()
    assert failures(against="main") == {("history", "stamps_kept")}


def test_a_token_for_another_lock_fails(stamp):
    study = tracked_repository()
    other = shutil.copytree(study, Path("other"))
    edit(other / "protocol.yaml", "-0.01", "-0.02")
    studylock.amend(other, "Other terms.")
    shutil.copytree(stamp(other).parent, study / "stamps")
    assert failures() == FAILS


def test_no_changed_byte_passes_or_changes_what_is_proved(stamp, authorities):
    study = Study.read(Folder(tracked_repository()))
    path, root = stamp(), authorities[0] / "root.pem"
    token, [sound] = path.read_bytes(), time_stamps.read_time_stamps(study, root)
    for index in range(len(token)):
        changed = token[:index] + bytes([token[index] ^ 1]) + token[index + 1 :]
        renamed = path.with_stem(hashlib.sha256(changed).hexdigest()[:16])
        path.write_bytes(changed)
        renamed.write_bytes(changed)
        found = {each.path: each for each in time_stamps.read_time_stamps(study, root)}
        assert found[path].problem
        assert found[renamed].problem or str(found[renamed]) == str(sound)
        renamed.unlink()
    assert failures() == FAILS


def test_the_study_cannot_supply_the_root(stamp, authorities):
    study = tracked_repository()
    stamp()
    shutil.copy(authorities[0] / "root.pem", study)
    result = cli("audit", study, "--authority-root", study / "root.pem")
    assert (result.exit_code, "is inside the study" in result.stderr) == (2, True)


def test_a_stamp_survives_a_merge_and_a_forged_merge_does_not_take_it(stamp, authorities):
    study = tracked_repository()
    git("branch", "work")
    version(range(100, 110))
    commit()
    git("switch", "work")
    edit(study / "protocol.yaml", "-0.01", "-0.005")
    studylock.amend(study, "Stricter.")
    stamp()
    commit()
    assert conflicts("merge", "main")
    write_log(range(100, 110))
    studylock.merge(study)
    assert failures(authorities[0]) == set()
    lock = Lock.read(study / "protocol.lock")
    next(entry for entry in lock.entries if entry.replays).reason = "Planned all along."
    for before, entry in zip(lock.entries, lock.entries[1:], strict=False):
        entry.previous = before.hash
        entry.hash = entry.content_hash()
    lock.write(study / "protocol.lock")
    assert failures(authorities[0]) == FAILS


@pytest.mark.parametrize(
    "reply", [(500, {}, b""), (200, {}, b"<html>"), (200, {}, b"0" * 2_000_000), None, "old"]
)
def test_a_bad_reply_is_not_kept(server, stamp, reply):
    study = tracked_repository()
    if reply == "old":
        reply = 200, {}, stamp().read_bytes()
        shutil.rmtree(study / "stamps")
    server.script.append(reply)
    result = cli("stamp", study, "--authority", server.url)
    assert (result.exit_code, "authority" in result.stderr) == (3, True)
    assert not (study / "stamps").exists()
