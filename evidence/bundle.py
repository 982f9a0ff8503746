"""Verifying an evidence bundle, offline.

1. `archive`: it is a ZIP file within the limits.
2. `manifest`: the list of its files is signed and unchanged.
3. `files`: it holds exactly the listed files.
4. `pdf`, 5. `signature`, 6. `additions`: the contract is intact, as for a PDF alone.
7. `checkpoint`: the checkpoint is signed, unchanged and the school's.
8. `chain`: the audit entries are part of the chain that the checkpoint ends.
9. `history`: they are all about this contract, and tell of its admission, rendering and one signing.
10. `data`, 11. `template`, 12. `contract`: each is what the entry of the signing records. In `contract`,
   each party's signature and scan is also what its own entry records (`countersigning`).
13. `trust`: the school is trusted, and the checkpoint, the manifest and each witnessing key are its own.
14. `standing`: is added, and fails, if the history shows the contract void or superseded.

Certificates in the bundle confer no trust.
"""

from collections.abc import Sequence
from typing import Any

from cryptography import x509

from engross.documents.content import digests_of, version_of
from engross.documents.signing.certificates import der, identity_of, in_utc
from engross.evidence.archive import unpack
from engross.evidence.checkpoints import check_checkpoint
from engross.evidence.checks import Check, run_steps
from engross.evidence.countersigning import check_parties
from engross.evidence.excerpt import Excerpt
from engross.evidence.pdf import PdfChecks, verify_pdf
from engross.evidence.statements import author_of, check_author, check_statement
from engross.evidence.trust import Trust
from engross.schemas.digests import digest_of, short
from engross.schemas.errors import VerificationFailed
from engross.schemas.evidence import BundledContract, Checkpoint, Manifest, Verification, Withdrawal

MANIFEST = "manifest.json"
CONTRACT = "contract.pdf"
DATA = "data.json"
TEMPLATE = "template/"
ENTRIES = "audit/entries.json"
SEALS = "audit/seals.bin"
CHECKPOINT = "audit/checkpoint.json"
CERTIFICATES = "certificates.pem"
SCANS = "scans/"


def verify(content: bytes, trusted: Sequence[bytes]) -> Verification:
    """Verify a bundle or a signed PDF, whichever it is."""
    return (verify_bundle if content.startswith(b"PK") else verify_pdf)(content, trusted)


def verify_bundle(bundle: bytes, trusted: Sequence[bytes]) -> Verification:
    """`trusted` are DER certificates: authorities, or the signers' own."""
    result = Verification()
    checks = _BundleChecks(bundle, Trust(trusted), result)
    result.steps = run_steps(checks.in_order())
    if result.intact and checks.withdrawal:
        result.withdraw(checks.withdrawal)
    return result


class _BundleChecks:
    def __init__(self, bundle: bytes, trust: Trust, result: Verification) -> None:
        self._bundle, self._trust, self._result = bundle, trust, result
        self._pdf = PdfChecks(trust, result)
        self.withdrawal: Withdrawal | None = None

    def in_order(self) -> dict[str, Check]:
        return {
            "archive": self.archive,
            "manifest": self.manifest,
            "files": self.files,
            **self._pdf.integrity(lambda: self._files[CONTRACT]),
            "checkpoint": self.checkpoint,
            "chain": self.chain,
            "history": self.history,
            "data": self.data,
            "template": self.template,
            "contract": self.contract,
            "trust": self.trust,
        }

    @property
    def _school(self) -> x509.Certificate:
        return x509.load_der_x509_certificate(self._pdf.chain[0])

    def archive(self) -> str:
        self._files = unpack(self._bundle)
        return f"The file is a ZIP archive of {len(self._files)} files."

    def manifest(self) -> str:
        if MANIFEST not in self._files:
            raise VerificationFailed(f"{MANIFEST} is missing, so this is not an evidence bundle.")
        self._manifest = Manifest.model_validate_json(self._files.pop(MANIFEST))
        check_statement(self._manifest, "The manifest")
        return f"The manifest is unchanged since it was signed on {in_utc(self._manifest.at)}."

    def files(self) -> str:
        listed = self._manifest.files
        for name in sorted({*listed, *self._files, CONTRACT, ENTRIES, SEALS, CHECKPOINT}):
            if name not in self._files:
                raise VerificationFailed(f"{name} is missing.")
            if name not in listed:
                raise VerificationFailed(f"{name} was added: the manifest does not list it.")
            if digest_of(self._files[name]) != listed[name]:
                raise VerificationFailed(f"{name} was changed: it differs from the manifest.")
        return "The files are exactly those that the manifest lists."

    def checkpoint(self) -> str:
        self._checkpoint = Checkpoint.model_validate_json(self._files[CHECKPOINT])
        self._head = check_checkpoint(self._checkpoint, self._manifest.school)
        return f"The checkpoint of {in_utc(self._checkpoint.at)} is unchanged since it was signed."

    def chain(self) -> str:
        self._excerpt = Excerpt.model_validate_json(self._files[ENTRIES])
        self._excerpt.check(self._files[SEALS], self._head)
        return f"The {len(self._excerpt.entries)} audit entries are part of the chain that it ends."

    def history(self) -> str:
        manifest, bodies = self._manifest, self._excerpt.bodies()
        subject = {"school": manifest.school, "key": manifest.key, "job_id": manifest.job_id}
        for entry, body in zip(self._excerpt.entries, bodies, strict=True):
            if not subject.items() <= body.items():
                raise VerificationFailed(f"Audit entry {entry.sequence} is about another contract.")
        self._signing = _the_signing(bodies)
        last = {body["event"]: body for body in bodies}
        self._result.contract = standing = BundledContract(
            **subject,
            as_of=manifest.at,
            voided="contract.voided" in last,
            superseded_by=last.get("contract.superseded", {}).get("by"),
        )
        if standing.voided or standing.superseded_by:
            voiding = last.get("contract.voided", {})
            self.withdrawal = Withdrawal(
                voided=standing.voided,
                voided_at=voiding.get("at"),
                reason=voiding.get("reason"),
                superseded_by=standing.superseded_by,
            )
        timeline = f"The contract {manifest.key} of {manifest.school} was admitted, rendered and signed once."
        if standing.superseded_by:
            timeline += f" It was later superseded by {standing.superseded_by}."
        if standing.voided:
            timeline += " It was later voided."
        return timeline

    def data(self) -> str:
        if DATA not in self._files:
            return "The data was no longer kept when the bundle was made. Only its digest is on record."
        if digest_of(self._files[DATA]) != self._signing["input_digest"]:
            raise VerificationFailed("The data is not what the contract was made from.")
        return "The data is what the contract was made from."

    def template(self) -> str:
        files = {
            name.removeprefix(TEMPLATE): each
            for name, each in self._files.items()
            if name.startswith(TEMPLATE)
        }
        version = version_of(digests_of(files))
        if version != self._signing["template_version"]:
            raise VerificationFailed("The template is not the version that the contract was made from.")
        return (
            f"The template is {self._signing['template']}@{short(version)}, which the contract was made from."
        )

    def contract(self) -> str:
        if self._signing["signed_digest"] not in self._pdf.revisions():
            raise VerificationFailed("The PDF is not the one that the audit entry records.")
        if self._signing["output_digest"] != self._result.output_digest:
            raise VerificationFailed("What was signed is not what was recorded as rendered.")
        if self._signing["signing_identity"] != identity_of(self._school):
            raise VerificationFailed("The signer of the PDF is not the one that the audit entry records.")
        scans = {digest for name, digest in self._manifest.files.items() if name.startswith(SCANS)}
        parties = check_parties(self._excerpt.bodies(), self._pdf, digest_of(self._files[CONTRACT]), scans)
        return " ".join(
            ["The PDF is the one recorded: the rendered bytes, signed by the recorded identity.", *parties]
        )

    def trust(self) -> str:
        verdict = self._pdf.trust()
        for what, statement in (("The checkpoint", self._checkpoint), ("The manifest", self._manifest)):
            check_author(statement, self._trust, what)
            # Otherwise any customer of a trusted authority could write a history for this contract.
            author = author_of(statement)
            if author.subject != self._school.subject and not self._trust.names(der(author)):
                raise VerificationFailed(
                    f"{what} is signed by {identity_of(author)}, not by the signer of the contract. "
                    "If that is the school too, trust that certificate itself."
                )
        for party, signature in self._pdf.parties:
            is_named = self._trust.names(signature.signer_cert.dump())
            if party.attestation and not (party.trusted and (party.witnessed or is_named)):
                raise VerificationFailed(
                    f'The field "{party.field}" is witnessed by {party.identity}, which is not known as a '
                    "trusted key of the school. If it is one, trust that certificate itself."
                )
        return f"{verdict} The checkpoint and the manifest are trusted too."


def _the_signing(bodies: list[dict[str, Any]]) -> dict[str, Any]:
    signings = [body for body in bodies if body["event"] == "contract.signed"]
    if len(signings) != 1:
        raise VerificationFailed(f"The audit entries record {len(signings)} signings, not one.")
    [signing] = signings
    earlier = bodies[: bodies.index(signing)]
    for event, digest in (("admitted", "input_digest"), ("rendered", "output_digest")):
        if not any(
            body["event"] == f"contract.{event}" and body[digest] == signing[digest] for body in earlier
        ):
            raise VerificationFailed(f"No audit entry records that what was signed had been {event}.")
    return signing
