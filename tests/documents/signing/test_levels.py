"""The four PAdES levels against a real authority on loopback, read back by programs that we did not write."""

import subprocess

import pytest
from asn1crypto import tsp

from engross.evidence.pdf import verify_pdf
from engross.schemas.digests import digest_of
from engross.schemas.errors import InvalidSettings, InvalidSigningKey, Unavailable
from support import keys
from support.authority import running_authority
from support.programs import installed
from support.signing import contract, sign_with_stock_pyhanko, signer_for, stock_verdicts
from support.verapdf import violations

LEVELS = ["B-B", "B-T", "B-LT", "B-LTA"]


@pytest.fixture
def authority():
    with running_authority() as running:
        yield running


def signer_at(level, authority, key=None, **options):
    return signer_for(key or authority.issue(), level=level, timestamp_url=authority.timestamp_url, **options)


@pytest.fixture(scope="module")
def signed():
    """One contract for each level, RSA and P-256 in turn. The authority is gone before they are read."""
    with running_authority() as authority:
        kinds = [authority.issue(private=keys.rsa_key()), authority.issue()] * 2
        return {
            level: signer_at(level, authority, key).sign(contract())
            for level, key in zip(LEVELS, kinds, strict=True)
        }


def output_of(program, package, *arguments):
    return subprocess.run([installed(program, package), *arguments], capture_output=True, text=True)


@pytest.mark.parametrize("level", LEVELS)
def test_each_level_verifies_offline_as_that_level(signed, level):
    found = verify_pdf(signed[level], [keys.root().der])
    assert (found.ok, found.level) == (True, level)
    assert found.signers[0].time_is_proved == (level != "B-B")
    assert found.output_digest == digest_of(contract())
    assert stock_verdicts(signed[level]) == {"school": True}


@pytest.mark.parametrize("level", LEVELS)
def test_at_each_level_the_guardian_can_still_sign_and_the_job_can_still_be_named(signed, level):
    both = sign_with_stock_pyhanko(signed[level], keys.issue("Meera Valsan"))
    assert stock_verdicts(both) == {"school": True, "guardian": True}
    found = verify_pdf(both, [keys.root().der])
    assert (found.ok, found.level) == (True, level)
    assert digest_of(signed[level]) in found.revision_digests


@pytest.mark.parametrize("level", LEVELS)
def test_poppler_and_qpdf_accept_each_level(signed, level, tmp_path):
    (path := tmp_path / "signed.pdf").write_bytes(signed[level])
    report = output_of("pdfsig", "poppler-utils", "-nocert", path).stdout
    [school] = [part for part in report.split("Signature #") if "Field Name: school" in part]
    assert "Common Name: Northfield School" in school
    assert "Signature Validation: Signature is Valid." in school
    assert output_of("qpdf", "qpdf", "--check", path).returncode == 0


def test_each_level_and_any_signers_name_stay_pdf_a_and_pdf_ua(signed):
    named = {
        name: signer_for(keys.issue(name)).sign(contract()) for name in ("नीम विद्यालय", "مدرسة النور 12")
    }
    assert violations(signed | named) == {}


@pytest.mark.parametrize(
    ("level", "service"),
    [("B-T", "timestamp"), ("B-LT", "timestamp"), ("B-LT", "ocsp"), ("B-LT", "crl"), ("B-LTA", "ocsp")],
)
def test_an_outage_can_be_retried_and_never_lowers_the_level(authority, level, service):
    signer = signer_at(level, authority)
    authority.down = {service}
    with pytest.raises(Unavailable, match="nothing was signed") as outage:
        signer.sign(contract())
    assert outage.value.retryable
    authority.down = set()
    assert verify_pdf(signer.sign(contract()), [keys.root().der]).level == level


def test_an_outage_at_the_last_timestamp_releases_no_b_lt_file(authority):
    replies = []

    def count(reply):
        replies.append(reply)
        return reply

    signer = signer_at("B-LTA", authority)
    authority.replies["timestamp"] = count
    signer.sign(contract())
    needed, replies[:] = len(replies), []
    authority.replies["timestamp"] = lambda reply: count(reply) if len(replies) < needed - 1 else b""
    with pytest.raises(Unavailable):
        signer.sign(contract())


def test_a_service_that_is_not_listening_is_named_without_its_password():
    with running_authority() as authority:
        url = authority.timestamp_url.replace("//", "//school:hunter2@")
        signer = signer_for(authority.issue(), level="B-T", timestamp_url=url)
        assert verify_pdf(signer.sign(contract()), [keys.root().der]).level == "B-T"
    with pytest.raises(Unavailable, match=r"timestamp service at 127\.0\.0\.1 gave") as outage:
        signer.sign(contract())
    assert "hunter2" not in str(outage.value)


REFUSAL = tsp.PKIStatusInfo({"status": "rejection"}).dump()


@pytest.mark.parametrize("service", ["timestamp", "ocsp", "crl"])
@pytest.mark.parametrize(
    "reply",
    [
        lambda _: b"<html>Maintenance</html>",
        lambda _: bytes([0x30, len(REFUSAL)]) + REFUSAL,
        lambda genuine: genuine[:-20],
    ],
    ids=["a web page", "a refusal", "cut short"],
)
def test_a_useless_reply_is_an_outage(authority, service, reply):
    authority.replies[service] = reply
    with pytest.raises(Unavailable):
        signer_at("B-LT", authority).sign(contract())


def test_a_timestamp_that_would_not_verify_is_an_outage(authority):
    authority.replies["timestamp"] = lambda genuine: genuine[:-1] + bytes([genuine[-1] ^ 1])
    with pytest.raises(Unavailable):
        signer_at("B-T", authority).sign(contract())


def test_a_revoked_certificate_does_not_sign(authority):
    authority.revoke(key := authority.issue())
    with pytest.raises(InvalidSigningKey, match=r"revoked on \d{4}"):
        signer_at("B-LT", authority, key).sign(contract())


def test_a_timestamp_root_that_is_not_sent_has_to_be_supplied(authority, tmp_path):
    authority.sends_root, key = False, keys.self_signed("Northfield School")
    with pytest.raises(InvalidSettings, match=r"timestamp service .* reaches no root"):
        signer_at("B-LTA", authority, key).sign(contract())
    signer = signer_at("B-LTA", authority, key, authorities=keys.root().chain_pem(tmp_path))
    found = verify_pdf(signer.sign(contract()), [key.der, keys.root().der])
    assert (found.ok, found.level, found.signers[0].time_is_proved) == (True, "B-LTA", True)
