"""RFC 3161 time stamps of the lock: asking an authority for one, and verifying those kept."""

from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from studylock.specs import limits
from studylock.specs.errors import InputError, RunError
from studylock.specs.folder import read_bytes, replacing
from studylock.specs.libraries import require_extra
from studylock.specs.lock import Lock
from studylock.specs.study import Study

if TYPE_CHECKING:
    from cryptography.x509 import Certificate

STAMPS, SUFFIX = "stamps", ".tsr"


@dataclass(frozen=True)
class TimeStamp:
    path: Path
    problem: str | None = None
    entry: str = ""
    """The id of the lock's entry that it is for."""
    version: int = 0
    """Of the protocol, at that entry."""
    at: str = ""
    signer: str = ""
    is_verified: bool = False
    """Against the auditor's root. Otherwise its time and its signer are only what it says."""

    def __str__(self) -> str:
        terms = f"version {self.version} of the protocol existed by {self.at}"
        if not self.is_verified:
            return f"A time stamp says that {terms}. It was not verified: give --authority-root."
        return (
            f"A time stamp by {self.signer} proves that {terms}. It does not show that the terms "
            "came before the data, or that no others were tried."
        )


def _name(token: bytes) -> str:
    """Its own hash, since the signature leaves some bytes of a token uncovered."""
    return sha256(token).hexdigest()[:16] + SUFFIX


def request_time_stamp(study: Study, authority: str) -> TimeStamp:
    require_extra(STAMPS, "rfc3161_client")
    from rfc3161_client import HashAlgorithm, TimestampRequestBuilder, decode_timestamp_response

    builder = TimestampRequestBuilder().data(study.lock.entries[-1].hash.encode())
    request = builder.hash_algorithm(HashAlgorithm.SHA256).build()
    token = _post(authority, request.as_bytes())
    path = study.folder.inside(Path(STAMPS, _name(token)))
    stamp = _examined(path, token, study.lock, None)
    if stamp.problem:
        raise RunError(
            f"The authority's reply cannot be used: {stamp.problem}. "
            "Nothing was kept; try another --authority."
        )
    signed = decode_timestamp_response(token).tst_info
    if (signed.nonce, signed.message_imprint.message) != (
        request.nonce,
        request.message_imprint.message,
    ):
        raise RunError("The authority's reply is to another request. Nothing was kept; try again.")
    with replacing(path) as draft:
        draft.write_bytes(token)
    return stamp


def _post(authority: str, query: bytes) -> bytes:
    import httpx

    if not authority.startswith(("http://", "https://")):
        raise InputError(f"--authority is {authority!r}, and must start with http:// or https://.")
    headers, token = {"Content-Type": "application/timestamp-query"}, b""
    try:
        with httpx.stream("POST", authority, content=query, headers=headers, timeout=60) as reply:
            if not reply.is_success:
                raise RunError(
                    f"The authority answered with HTTP status {reply.status_code}. "
                    "Check --authority, and try again."
                )
            for part in reply.iter_bytes():
                if len(token := token + part) > limits.TIME_STAMP_BYTES:
                    raise RunError(
                        f"The authority's reply is past {limits.TIME_STAMP_BYTES:,} bytes."
                    )
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise RunError(
            f"Cannot reach the authority: {error}. Check --authority, and try again."
        ) from None
    return token


def read_time_stamps(study: Study, authority_root: Path | None) -> list[TimeStamp]:
    folder = study.folder
    roots = _roots(authority_root, folder.path) if authority_root else None
    paths = [] if folder.rehearsal else sorted(folder.inside(STAMPS).glob(f"*{SUFFIX}"))
    tokens = {
        path: read_bytes(folder.inside(path, Path()), limits.TIME_STAMP_BYTES) for path in paths
    }
    stamps = (_examined(path, token, study.lock, roots) for path, token in tokens.items())
    return sorted(stamps, key=lambda stamp: stamp.at)


def _roots(path: Path, study: Path) -> list["Certificate"]:
    require_extra(STAMPS, "rfc3161_client")
    from cryptography.x509 import load_pem_x509_certificates

    ways = path.resolve(), path.parent.resolve() / path.name
    if any(way.is_relative_to(study.resolve()) for way in ways):
        raise InputError(
            f"--authority-root {path} is inside the study, whose author could have made it. "
            "Get the authority's root yourself, and keep it elsewhere."
        )
    try:
        return load_pem_x509_certificates(read_bytes(path, limits.TIME_STAMP_BYTES))
    except ValueError:
        raise InputError(
            f"--authority-root {path} has no certificate in PEM form. "
            "Convert it with `openssl x509`."
        ) from None


def _examined(path: Path, token: bytes, lock: Lock, roots: list["Certificate"] | None) -> TimeStamp:
    require_extra(STAMPS, "rfc3161_client")
    from cryptography.x509 import load_der_x509_certificate
    from rfc3161_client import VerificationError, VerifierBuilder, decode_timestamp_response

    if path.name != _name(token):
        return TimeStamp(path, "its bytes are not those that its name is the hash of")
    try:
        reply = decode_timestamp_response(token)
        if reply.status:
            return TimeStamp(path, f"it is a refusal: {' '.join(reply.status_string)!r:.200}")
        signed, signers = reply.tst_info, reply.signed_data.signer_infos
        enclosed = [load_der_x509_certificate(one) for one in reply.signed_data.certificates]
        if not (entry := _entry(lock, signed.message_imprint.message)):
            return TimeStamp(path, "it is for no entry of this lock")
        if roots:
            VerifierBuilder(roots=roots).build().verify(reply, signed.message_imprint.message)
        [signer] = (
            one.subject.rfc4514_string()
            for one in enclosed
            if any(
                (one.issuer, one.serial_number) == (by.issuer, by.serial_number) for by in signers
            )
        )
    except VerificationError as error:
        return TimeStamp(path, f"it does not verify against that root ({error!s:.200})")
    except Exception:  # its parser names no errors
        return TimeStamp(path, "it is no RFC 3161 token with its signer's certificate")
    version, at = lock.version_at(entry), signed.gen_time.strftime("%Y-%m-%dT%H:%M:%SZ")
    return TimeStamp(path, None, entry, version.number if version else 0, at, signer, bool(roots))


def _entry(lock: Lock, imprint: bytes) -> str | None:
    """A merge may since have given the entry another hash."""
    for entry in lock.entries:
        if sha256(entry.id.encode()).digest() == imprint and lock.is_as_first_written(entry.id):
            return entry.id
    return None
