"""Writing an evidence bundle."""

import ssl
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from engross.documents.content import with_script_fonts
from engross.evidence import bundle
from engross.evidence.archive import pack
from engross.evidence.chain import Entry
from engross.evidence.excerpt import Excerpt, pack_seals
from engross.evidence.pdf import certificates_in
from engross.evidence.statements import StatementSigner, sign_statement
from engross.schemas.digests import digest_of
from engross.schemas.errors import ContentLost
from engross.schemas.evidence import Checkpoint, Manifest

_SCAN_SUFFIXES = {b"%PDF-": ".pdf", b"\x89PNG": ".png", b"\xff\xd8": ".jpg"}


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What is stored about one signed contract."""

    key: str
    job_id: str
    pdf: bytes
    """As the school signed it."""
    newest: bytes | None = None
    """With every party's signature so far, if there is one."""
    scans: Sequence[bytes] = ()
    """Of signatures on paper, as far as they are still kept."""
    template: Mapping[str, bytes]
    """Every file of the version, by path."""
    data: bytes | None
    """In normal form. None once its retention period is over."""
    entries: Sequence[Entry]
    """All of this job's audit entries, in order."""
    previous_link: str
    """The link before the first of them."""
    seals: Iterable[str]
    """Of every entry of the chain from the first of them to the checkpoint. Read once."""
    checkpoint: Checkpoint
    """At or after the last of them. The nearer it is, the smaller the bundle."""


def write_bundle(evidence: Evidence, signer: StatementSigner) -> bytes:
    """Raises `ContentLost` rather than hand over a bundle that would fail when it is needed."""
    if not evidence.entries or any(entry.body is None for entry in evidence.entries):
        raise ContentLost(f"The audit entries of {evidence.key} are erased, so there is no evidence to give.")
    certificates = dict.fromkeys([*certificates_in(evidence.pdf), *signer.certificates])
    template = with_script_fonts(evidence.template, evidence.pdf)
    files = {
        bundle.CONTRACT: evidence.newest or evidence.pdf,
        **{_scan_name(scan): scan for scan in evidence.scans},
        **({} if evidence.data is None else {bundle.DATA: evidence.data}),
        **{bundle.TEMPLATE + path: content for path, content in template.items()},
        bundle.ENTRIES: Excerpt.of(evidence.entries, evidence.previous_link)
        .model_dump_json(indent=2)
        .encode(),
        bundle.SEALS: pack_seals(evidence.seals),
        bundle.CHECKPOINT: evidence.checkpoint.model_dump_json(indent=2).encode(),
        bundle.CERTIFICATES: "".join(map(ssl.DER_cert_to_PEM_cert, certificates)).encode(),
    }
    manifest = sign_statement(
        Manifest,
        signer,
        school=evidence.checkpoint.school,
        key=evidence.key,
        job_id=evidence.job_id,
        files={name: digest_of(content) for name, content in files.items()},
    )
    packed = pack({bundle.MANIFEST: manifest.model_dump_json(indent=2).encode(), **files})
    found = bundle.verify_bundle(packed, trusted=[])
    if not found.intact and found.failure:
        raise ContentLost(f"What is stored of {evidence.key} does not add up. {found.failure.detail}")
    return packed


def _scan_name(scan: bytes) -> str:
    suffix = next((each for start, each in _SCAN_SUFFIXES.items() if scan.startswith(start)), "")
    return f"{bundle.SCANS}{digest_of(scan).removeprefix('sha256:')}{suffix}"
