import json
import random
import struct
import tracemalloc
from base64 import b64decode
from dataclasses import replace
from hashlib import sha256
from io import BytesIO
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec

from engross.documents.signing.certificates import read_certificates
from engross.evidence.archive import MAX_FILES, unpack
from engross.evidence.bundle import verify
from engross.evidence.bundling import write_bundle
from engross.evidence.chain import Head
from engross.evidence.checkpoints import make_checkpoint
from engross.evidence.excerpt import Excerpt, pack_seals
from engross.evidence.statements import sign_statement
from engross.schemas.digests import digest_of
from engross.schemas.errors import ContentLost, LimitExceeded
from engross.schemas.evidence import Manifest
from support import keys
from support.bundles import OURS, THEIRS, chain_of, evidence_of, history_of
from support.signing import appended, contract, flipped, overwrite_first_page, signer_for

ENTRIES, SEALS, CHECKPOINT = "audit/entries.json", "audit/seals.bin", "audit/checkpoint.json"
FONT = "template/fonts/builtin/NotoSans-Regular.ttf"


def zipped(files):
    packed = BytesIO()
    with ZipFile(packed, "w") as archive:
        for name, content in files.items():
            if content is not None:
                archive.writestr(name, content)
    return packed.getvalue()


class Case:
    """A genuine bundle, and the ways to forge one."""

    def __init__(self):
        self.signer = signer_for(keys.issue())
        self.pdf = self.signer.sign(contract())
        self.history = history_of(self.pdf, self.signer)
        self.chain = list(chain_of(self.history))
        self.evidence = evidence_of(self.pdf, self.chain, self.signer)
        self.bundle = write_bundle(self.evidence, self.signer)
        self.files = unpack(self.bundle)

    def outsider(self, name, content):
        """Change or remove a file, without any key."""
        return zipped(self.files | {name: content})

    def flip(self, name):
        return self.outsider(name, flipped(self.files[name], len(self.files[name]) // 2))

    def edited(self, name, **fields):
        return json.dumps(json.loads(self.files[name]) | fields).encode()

    def insider(self, changes, signer=None, **subject):
        """Change files and sign the manifest anew, so that only the deeper steps can tell."""
        files = self.files | changes | {"manifest.json": None}
        listed = {name: digest_of(content) for name, content in files.items() if content is not None}
        manifest = sign_statement(Manifest, signer or self.signer, **OURS | subject, files=listed)
        return zipped(files | {"manifest.json": manifest.model_dump_json()})

    def showing(self, *sequences, **edit):
        """Open these entries of the chain. Ours are 2, 4 and 6. `edit` changes the last."""
        *entries, last = [self.chain[sequence - 1] for sequence in sequences]
        excerpt = Excerpt.of([*entries, last._replace(**edit)], self.chain[0].link)
        return self.insider({ENTRIES: excerpt.model_dump_json().encode()})

    def with_checkpoint(self, head, school="northfield", signer=None):
        checkpoint = make_checkpoint(school, head, signer or self.signer)
        return self.insider({CHECKPOINT: checkpoint.model_dump_json().encode()})

    def rewritten(self, history, signer=None):
        """Write the whole chain anew."""
        evidence = evidence_of(self.pdf, list(chain_of(history)), signer or self.signer)
        audit = {
            ENTRIES: Excerpt.of(evidence.entries, evidence.previous_link).model_dump_json().encode(),
            SEALS: pack_seals(evidence.seals),
            CHECKPOINT: evidence.checkpoint.model_dump_json().encode(),
        }
        return self.insider(audit, signer)

    def recording(self, **facts):
        return self.rewritten(history_of(self.pdf, self.signer, **facts))

    def made_by(self, key):
        signer = signer_for(key)
        pdf = signer.sign(contract())
        return write_bundle(evidence_of(pdf, list(chain_of(history_of(pdf, signer))), signer), signer)

    @property
    def head(self):
        return Head(len(self.chain), self.chain[-1].link)


@pytest.fixture(scope="module")
def case():
    return Case()


def check(bundle):
    return verify(bundle, [keys.root().der])


def test_a_genuine_bundle_passes_every_step_and_names_its_contract(case):
    found = check(case.bundle)
    assert found.ok
    assert [step.number for step in found.steps] == list(range(1, 14))
    assert found.contract.model_dump().items() >= {**OURS, "voided": False, "superseded_by": None}.items()


def test_verify_takes_a_bare_pdf_too(case):
    assert check(case.pdf).ok


def test_the_bundles_own_certificates_confer_no_trust(case):
    assert read_certificates(case.files["certificates.pem"]) == case.signer.certificates
    found = verify(case.bundle, [])
    assert (found.intact, found.ok) == (True, False)


def test_a_bundle_holds_nothing_of_another_contract(case):
    everything = b"".join(case.files.values())
    secrets = [THEIRS["key"].encode(), THEIRS["job_id"].encode()]
    secrets += [form for entry in case.chain[::2] for form in (entry.salt, entry.salt.hex().encode())]
    assert [secret for secret in secrets if secret in everything] == []


def test_a_bundle_tells_what_became_of_the_contract(case):
    later = [{"event": "contract.superseded", **OURS, "by": "enr-1043"}, {"event": "contract.voided", **OURS}]
    later[1] |= {"at": "2027-03-02T09:00:00Z", "reason": "Wrong\nstudent\x1b"}
    found = check(case.rewritten(case.history + later))
    assert (found.intact, found.trusted, found.ok) == (True, True, False)
    assert (found.contract.voided, found.contract.superseded_by) == (True, "enr-1043")
    assert (found.failure.number, found.failure.name, found.failure.detail) == (
        14,
        "standing",
        'The contract is void since 2027-03-02 ("Wrong student\ufffd") and superseded by job enr-1043.',
    )
    assert "superseded by enr-1043. It was later voided." in found.steps[8].detail


def test_a_contract_may_both_start_and_end_the_chain(case):
    assert check(case.rewritten(case.history[1:-1])).ok


def test_a_bundle_made_after_the_data_was_deleted_says_so(case):
    found = check(write_bundle(replace(case.evidence, data=None), case.signer))
    assert found.ok
    assert "no longer kept" in found.steps[9].detail


def test_a_bundle_made_after_the_key_was_rotated_verifies(case):
    renewed = signer_for(keys.issue("Northfield School"))
    bundle = write_bundle(evidence_of(case.pdf, case.chain, renewed), renewed)
    assert check(bundle).ok
    assert set(read_certificates(unpack(bundle)["certificates.pem"])) == {
        *case.signer.certificates,
        *renewed.certificates,
    }


def test_a_successor_of_another_name_has_to_be_trusted_itself(case):
    renamed = signer_for(keys.issue("Northfield Academy"))
    bundle = write_bundle(evidence_of(case.pdf, case.chain, renamed), renamed)
    assert "trust that certificate itself" in check(bundle).failure.detail
    assert verify(bundle, [keys.root().der, renamed.certificates[0]]).ok


def test_a_bundle_survives_being_unpacked_and_zipped_again(case):
    assert check(zipped({"audit/": b"", **dict(reversed(case.files.items()))})).ok


def test_each_entry_of_another_contract_adds_32_bytes(case):
    history = [*case.history, *[{"event": "contract.admitted", **THEIRS}] * 5000]
    bundle = write_bundle(evidence_of(case.pdf, list(chain_of(history)), case.signer), case.signer)
    assert len(bundle) - len(case.bundle) == pytest.approx(5000 * 32, abs=100)
    assert check(bundle).ok


def test_stored_evidence_that_does_not_add_up_is_not_handed_over(case):
    with pytest.raises(ContentLost, match="The data is not what"):
        write_bundle(replace(case.evidence, data=b"{}"), case.signer)
    erased = [entry._replace(salt=None, body=None) for entry in case.evidence.entries]
    with pytest.raises(ContentLost, match="erased"):
        write_bundle(replace(case.evidence, entries=erased), case.signer)


def with_second(bundle, name, content, **options):
    packed = BytesIO(bundle)
    with ZipFile(packed, "a") as archive:
        archive.writestr(name, content, **options)
    return packed.getvalue()


def stranger():
    return signer_for(keys.self_signed("Northfield School"))


OTHER = digest_of(b"other")

# The defect, the step that must catch it, and the forgery.
TAMPERING = [
    ("cut short", "archive", lambda c: c.bundle[:-100]),
    ("a byte of the archive", "archive", lambda c: flipped(c.bundle, c.bundle.index(b"%PDF") + 99)),
    (
        "a file twice",
        "archive",
        lambda c: with_second(c.bundle, "data.jsoX", b"{}").replace(b".jsoX", b".json"),
    ),
    ("unbounded compression", "archive", lambda c: with_second(c.bundle, "x", b"", compress_type=ZIP_BZIP2)),
    ("no manifest", "manifest", lambda c: c.outsider("manifest.json", None)),
    ("manifest not JSON", "manifest", lambda c: c.outsider("manifest.json", b"[" * 100_000)),
    ("a byte of the manifest", "manifest", lambda c: c.flip("manifest.json")),
    (
        "manifest renamed",
        "manifest",
        lambda c: c.outsider("manifest.json", c.edited("manifest.json", key="x")),
    ),
    ("checkpoint as manifest", "manifest", lambda c: c.outsider("manifest.json", c.files[CHECKPOINT])),
    ("a byte of the PDF", "files", lambda c: c.flip("contract.pdf")),
    ("a byte of the data", "files", lambda c: c.flip("data.json")),
    ("a byte of the wording", "files", lambda c: c.flip("template/body.md")),
    ("a byte of a font", "files", lambda c: c.flip(FONT)),
    ("a byte of the entries", "files", lambda c: c.flip(ENTRIES)),
    ("a byte of the seals", "files", lambda c: c.flip(SEALS)),
    ("a byte of the checkpoint", "files", lambda c: c.flip(CHECKPOINT)),
    ("a byte of the certificates", "files", lambda c: c.flip("certificates.pem")),
    ("no data", "files", lambda c: c.outsider("data.json", None)),
    ("an extra file", "files", lambda c: c.outsider("../addendum.pdf", b"%PDF-")),
    ("insider: no PDF", "files", lambda c: c.insider({"contract.pdf": None})),
    ("insider: no checkpoint", "files", lambda c: c.insider({CHECKPOINT: None})),
    ("insider: PDF unsigned", "pdf", lambda c: c.insider({"contract.pdf": contract()})),
    (
        "insider: a byte of the PDF",
        "signature",
        lambda c: c.insider({"contract.pdf": flipped(c.pdf, c.pdf.index(b"endstream") - 9)}),
    ),
    (
        "insider: a page overwritten",
        "additions",
        lambda c: c.insider({"contract.pdf": appended(c.pdf, overwrite_first_page)}),
    ),
    (
        "insider: checkpoint edited",
        "checkpoint",
        lambda c: c.insider({CHECKPOINT: c.edited(CHECKPOINT, length=6)}),
    ),
    ("insider: another school's checkpoint", "checkpoint", lambda c: c.with_checkpoint(c.head, "lakeview")),
    (
        "insider: entry edited",
        "chain",
        lambda c: c.showing(2, 4, 6, body=c.chain[5].body.replace(b"agree", b"AGREE")),
    ),
    ("insider: salt changed", "chain", lambda c: c.showing(2, 4, 6, salt=b"s" * 32)),
    ("insider: entry renumbered", "chain", lambda c: c.showing(2, 4, 6, sequence=7)),
    ("insider: entry past the checkpoint", "chain", lambda c: c.showing(2, 4, 6, sequence=8)),
    ("insider: entries reordered", "chain", lambda c: c.showing(2, 6, 4)),
    ("insider: entry repeated", "chain", lambda c: c.showing(2, 4, 4, 6)),
    ("insider: first entry removed", "chain", lambda c: c.showing(4, 6)),
    ("insider: another's seal changed", "chain", lambda c: c.insider({SEALS: flipped(c.files[SEALS], 40)})),
    ("insider: last seal removed", "chain", lambda c: c.insider({SEALS: c.files[SEALS][:-32]})),
    (
        "insider: another start",
        "chain",
        lambda c: c.insider({ENTRIES: c.edited(ENTRIES, previous_link=OTHER)}),
    ),
    ("insider: another chain's checkpoint", "chain", lambda c: c.with_checkpoint(Head(7, OTHER))),
    ("insider: rendering left out", "history", lambda c: c.showing(2, 6)),
    ("insider: signing left out", "history", lambda c: c.showing(2, 4)),
    ("insider: another contract's genuine entry", "history", lambda c: c.showing(2, 3, 4, 6)),
    ("insider: passed off under another key", "history", lambda c: c.insider({}, key="enr-7")),
    ("insider: signed twice", "history", lambda c: c.rewritten(c.history + c.history[5:6])),
    ("insider: signed before it was rendered", "history", lambda c: c.rewritten(c.history[::-1])),
    ("insider: other data", "data", lambda c: c.insider({"data.json": b'{"fee":0}'})),
    ("insider: other wording", "template", lambda c: c.insider({"template/body.md": b"# Free"})),
    ("insider: a font left out", "template", lambda c: c.insider({FONT: None})),
    (
        "insider: another genuine PDF",
        "contract",
        lambda c: c.insider({"contract.pdf": c.signer.sign(contract(student="Ira"))}),
    ),
    (
        "insider: another signer's PDF",
        "contract",
        lambda c: c.insider({"contract.pdf": stranger().sign(contract())}),
    ),
    ("insider: another rendering recorded", "contract", lambda c: c.recording(output_digest=OTHER)),
    ("insider: another signer recorded", "contract", lambda c: c.recording(signing_identity="CN=Other")),
    ("all by a stranger", "trust", lambda c: c.made_by(keys.self_signed("Northfield School"))),
    ("manifest by a stranger", "trust", lambda c: c.insider({}, stranger())),
    ("checkpoint by a stranger", "trust", lambda c: c.with_checkpoint(c.head, signer=stranger())),
    (
        "history by the authority's other customer",
        "trust",
        lambda c: c.rewritten(c.history, signer_for(keys.issue("Lakeview"))),
    ),
]


@pytest.mark.parametrize(("step", "forge"), [pytest.param(*row[1:], id=row[0]) for row in TAMPERING])
def test_each_defect_is_caught_by_the_step_that_should(case, step, forge):
    found = check(forge(case))
    assert (found.ok, found.failure.name) == (False, step)


def test_the_ways_of_forging_spoil_nothing_by_themselves(case):
    for bundle in (case.showing(2, 4, 6), case.with_checkpoint(case.head), case.recording()):
        assert check(bundle).ok


def test_random_damage_to_the_archive_never_escapes_as_an_exception(case):
    small = zipped({name: content[:50] for name, content in case.files.items()})
    for position in random.Random(3).sample(range(2, len(small)), 200):
        assert check(flipped(small, position)).failure.name in ("archive", "manifest")


def bomb(declared_size=None):
    packed = bytearray(
        with_second(zipped({}), "data.json", bytes(80 << 20), compress_type=ZIP_DEFLATED, compresslevel=1)
    )
    if declared_size:
        struct.pack_into("<I", packed, packed.rindex(b"PK\x01\x02") + 24, declared_size)
    return bytes(packed)


def test_an_archive_past_the_limits_is_refused_unread():
    for archive in (bomb(), zipped({str(number): b"" for number in range(MAX_FILES + 1)})):
        with pytest.raises(LimitExceeded, match="at most"):
            check(archive)


def test_an_archive_that_understates_its_size_is_not_inflated():
    archive = bomb(declared_size=100)
    tracemalloc.start()
    try:
        assert check(archive).failure.detail == "data.json is damaged."
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()


def test_the_documented_formats_are_enough_to_check_a_bundle_without_engross(case):
    files = {name: ZipFile(BytesIO(case.bundle)).read(name) for name in (ENTRIES, SEALS, CHECKPOINT)}
    checkpoint, excerpt = json.loads(files[CHECKPOINT]), json.loads(files[ENTRIES])
    signature = b64decode(checkpoint.pop("signature"))
    key = x509.load_der_x509_certificate(b64decode(checkpoint["certificates"][0])).public_key()
    message = json.dumps(checkpoint, sort_keys=True, separators=(",", ":")).encode()
    key.verify(signature, message, ec.ECDSA(hashes.SHA256()))

    first = excerpt["entries"][0]
    assert sha256(bytes.fromhex(first["salt"]) + first["body"].encode()).digest() == files[SEALS][:32]
    link = excerpt["previous_link"]
    for seal in files[SEALS].hex(" ", 32).split():
        link = "sha256:" + sha256(f"{link}sha256:{seal}".encode()).hexdigest()
    assert link == checkpoint["head"]
