"""What `verify`, a returned file and a bundle prove about the parties."""

from dataclasses import replace
from io import BytesIO
from zipfile import ZipFile

import pytest

from engross.evidence.bundle import verify
from engross.evidence.bundling import write_bundle
from engross.evidence.returned import check_returned
from engross.schemas.digests import digest_of
from engross.schemas.errors import ContentLost, VerificationFailed
from support import keys
from support.bundles import OURS, chain_of, evidence_of, history_of
from support.sealing import ANSWERED, PAPER, sealed, setting, unsigned
from support.signing import flipped, sign_with_stock_pyhanko, signer_for
from support.updates import certified_with, signed_with

WITNESSED = "an electronic signature witnessed by the school's key, not the party's own certificate"
SCAN = b"%PDF-1.4 the paper, scanned"


@pytest.fixture(scope="module")
def signer():
    return signer_for(keys.issue())


@pytest.fixture(scope="module")
def issued(signer):
    return signer.sign(unsigned())


@pytest.fixture(scope="module")
def first(signer, issued):
    return sealed(signer, issued, photos=True)


def verified(content):
    return verify(content, [keys.root().der])


def test_a_sealed_signature_is_reported_as_what_it_is_with_its_ticks(first):
    found = verified(first)
    assert found.ok
    guardian, detail = found.signers[1], found.steps[2].detail
    assert [(each.name, each.ticked) for each in guardian.choices] == [("photos", True), ("swimming", False)]
    assert (guardian.method, guardian.attestation.answered_at) == ("typed", ANSWERED)
    assert "typed signature of Meera Valsan" in detail
    assert WITNESSED in detail
    assert 'Not ticked: swimming, "Tara Valsan may swim."' in detail


@pytest.mark.parametrize(
    ("key", "is_schools"),
    [
        (keys.issue, True),
        (lambda: keys.issue("Another School"), False),
        (lambda: keys.self_signed("Northfield School"), False),
    ],
)
def test_only_the_schools_key_or_its_trusted_renewal_is_a_witness(issued, key, is_schools):
    found = verified(sealed(signer_for(key()), issued))
    assert found.intact
    assert found.signers[1].witnessed == (WITNESSED in found.steps[2].detail) == is_schools


def test_a_signature_that_makes_no_claim_is_not_called_witnessed():
    key = keys.issue()
    assert not verified(sign_with_stock_pyhanko(signer_for(key).sign(unsigned()), key)).signers[1].witnessed


@pytest.mark.parametrize("field", ["student", "extra", None])
@pytest.mark.parametrize("change", [setting("swimming"), setting("photos", "/V/Off/AS/Off")])
def test_nobody_changes_a_partys_ticks_before_or_after_they_sign(issued, first, field, change):
    def tampered(pdf, change):
        return verified(signed_with(pdf, change, field) if field else certified_with(pdf, change))

    for found in (tampered(first, change), tampered(issued, setting("photos"))):
        assert not found.intact
        assert "of the field" in found.failure.detail


@pytest.mark.parametrize(
    "entries", ["/V/Yes", "/AS/Yes", "/V(Yes)/AS/Yes", "/V/On/AS/On", "/V/Yes/AS/Yes/TU(Other words)", "/F 2"]
)
def test_a_party_can_only_plainly_tick_their_box(issued, entries):
    assert (
        'the choice "photos"'
        in verified(signed_with(issued, setting("photos", entries), "guardian")).failure.detail
    )


def locking(lock):
    def change(update):
        update.put(
            update.widget["/V"], f"/Reference[<</TransformMethod/FieldMDP/TransformParams<<{lock}>>>>]"
        )

    return change


def test_a_lock_of_a_strangers_making_gives_them_no_box(issued):
    def change(update):
        update.put(update.widget, "/Lock<</Action/Include/Fields[(photos)]>>")
        setting("photos")(update)

    assert not verified(signed_with(issued, change)).intact


def test_a_returned_file_gives_its_signer_and_ticks(first):
    party = check_returned(first, signed_with(first, setting("rules"), "student"), "student", [])
    assert (party.name, party.method, party.trusted) == ("Stranger", "certificate", False)
    assert [(each.name, each.ticked) for each in party.choices] == [("rules", True)]
    own = sign_with_stock_pyhanko(first, keys.issue("Tara Valsan"), "student")
    assert check_returned(first, own + b"\r\n", "student", [keys.root().der]).trusted


def test_a_returned_file_that_is_not_just_that_signature_is_refused(signer, issued, first):
    good = signed_with(first, field="student")
    for returned, field, fault in (
        (signed_with(issued, field="student"), "student", "does not extend the newest"),
        (b"", "student", "does not extend the newest"),
        (first, "student", "must add one signature"),
        (first, "guardian", "must add one signature"),
        (signed_with(first), "student", "must add one signature"),
        (signed_with(first), "extra", "must add one signature"),
        (signed_with(good), "student", "must add one signature"),
        (signed_with(first, setting("swimming"), "student"), "student", "changed after signing"),
        (flipped(good, good.index(b"/Rect", len(first)) + 1), "student", "Download the contract again"),
        (good + b"more", "student", "after the end"),
        (good + b" " * 99, "student", "More was appended"),
        (certified_with(certified_with(certified_with(good))), "student", "More was appended"),
        (sealed(signer, first, "student"), "student", "speaks for someone else"),
    ):
        with pytest.raises(VerificationFailed, match=fault):
            check_returned(first, returned, field, [])


@pytest.mark.parametrize(
    "lock", ["/Action/All", "/Action/Include/Fields[(student)]", "/Action/Include/Fields[(rules)]"]
)
def test_a_returned_file_may_not_lock_out_a_later_party(issued, lock):
    with pytest.raises(VerificationFailed, match="others have yet to sign"):
        check_returned(issued, signed_with(issued, locking(lock), "guardian"), "guardian", [])


class Completed:
    """The guardian has signed by link, and the student on paper."""

    def __init__(self, signer, issued, witness=None):
        self.signer, self.issued = signer, issued
        first = sealed(witness or signer, issued, photos=True)
        self.pdf = sealed(signer, first, "student", PAPER)
        reached = {"link_shown": False, "mailed": True, "address_changed": False, "code_used": True}
        self.answers = [
            {
                "event": "contract.party_signed",
                **OURS,
                **reached,
                "field": party.field,
                "method": party.method,
                "shown_digest": digest_of(issued),
                "revision_digest": digest_of(revision),
                "consent": "I agree to sign electronically.",
                "choices": [each.model_dump(exclude={"box"}) for each in party.choices],
                "answered_at": ANSWERED.isoformat(),
            }
            for party, revision in zip(verified(self.pdf).signers[1:], (first, self.pdf), strict=True)
        ]
        self.answers[1] |= {"scan_digest": digest_of(SCAN), "shown_digest": None}

    def bundle(self, answers=None, **changes):
        history = history_of(self.issued, self.signer, output_digest=digest_of(unsigned()))
        entries = list(chain_of(history + (self.answers if answers is None else answers)))
        evidence = evidence_of(self.issued, entries, self.signer)
        return write_bundle(replace(evidence, **{"newest": self.pdf, "scans": [SCAN]} | changes), self.signer)


@pytest.fixture(scope="module")
def completed(signer, issued):
    return Completed(signer, issued)


def test_a_bundle_holds_the_finished_file_and_says_how_each_party_was_reached(completed):
    found = verified(bundle := completed.bundle())
    assert found.ok, found.failure.detail
    told = found.steps[11].detail
    assert "link was only mailed, their address was not changed, and a one-time code was used" in told
    assert "the scan is the one recorded" in told
    files = ZipFile(BytesIO(bundle))
    assert files.read("contract.pdf") == completed.pdf
    assert files.read(f"scans/{digest_of(SCAN)[7:]}.pdf") == SCAN

    guardian, student = completed.answers
    loose = guardian | {"link_shown": True, "address_changed": True, "code_used": False}
    told = verified(completed.bundle([loose, student], scans=[])).steps[11].detail
    for words in (
        "also open to staff",
        "address was changed",
        "no one-time code",
        "scan is not in the bundle",
    ):
        assert words in told


def test_entries_that_do_not_match_the_revisions_make_no_bundle(completed):
    guardian, student = completed.answers
    photos, swimming = guardian["choices"]
    for change, fault in (
        ({"field": "student"}, "not those of the audit entries"),
        ({"method": "certificate"}, "how they signed"),
        ({"answered_at": "2027-01-01T00:00:00Z"}, "when they answered"),
        ({"choices": [photos]}, "their choices"),
        ({"choices": [photos, swimming | {"ticked": True}]}, "their choices"),
        ({"choices": [photos | {"wording": "Other"}, swimming]}, "their choices"),
        ({"shown_digest": None}, "shown another file"),
        ({"shown_digest": digest_of(b"other")}, "shown another file"),
        ({"shown_digest": digest_of(unsigned())}, "shown another file"),
        ({"shown_digest": guardian["revision_digest"]}, "shown another file"),
        ({"revision_digest": digest_of(completed.issued)}, "another revision"),
        ({"revision_digest": student["revision_digest"]}, "another revision"),
    ):
        with pytest.raises(ContentLost, match=fault):
            completed.bundle([guardian | change, student])
    for options, fault in (
        ({"answers": [], "scans": []}, "not the one that the audit entry records"),
        ({"answers": [student]}, "not those of the audit entries"),
        ({"newest": None}, "not the one that the audit entry records"),
        ({"scans": [b"another"]}, "one of the scans"),
    ):
        with pytest.raises(ContentLost, match=fault):
            completed.bundle(**options)


def test_a_bundle_is_trusted_only_if_its_witness_is_the_school(signer, issued):
    other = keys.issue("Another School")
    bundle = Completed(signer, issued, signer_for(other)).bundle()
    found = verified(bundle)
    assert (found.intact, found.trusted) == (True, False)
    assert "trust that certificate itself" in found.failure.detail
    assert verify(bundle, [keys.root().der, other.der]).ok
