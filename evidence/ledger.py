"""What a job's audit entries say that its record, and the blob store, must hold."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

PERSONAL_DIGESTS = ("request_digest", "input_digest", "output_digest", "signed_digest", "revision_digest")
"""Whoever can guess a contract's data could confirm the guess against these, so erasure removes them."""

_SIGNING = ("renderer_build", "output_digest", "page_count", "signing_identity", "signed_digest")
_QUOTED = ("key", "template", "template_version", "input_digest", "supersedes", "revision_digest", *_SIGNING)
_UNDER_WAY = {"status": "unfinished", "error_code": None, **dict.fromkeys(_SIGNING)}
_UNSIGNED = {"completion": None, "revision_digest": None}
_DIGEST_BY_ROLE = {
    "input": "input_digest",
    "unsigned": "output_digest",
    "signed": "signed_digest",
    "revision": "revision_digest",
}


@dataclass
class Ledger:
    """Give it a job's entries in order. It notes each fact with the number of the entry that states it."""

    facts: dict[str, tuple[object, int]] = field(default_factory=dict)
    _expired: set[str] = field(default_factory=set)
    _scans: list[tuple[str, str, int]] = field(default_factory=list)
    _signed: set[str] = field(default_factory=set)

    def add(self, sequence: int, body: Mapping[str, Any]) -> None:
        stated = _implied_by(body) | {name: body[name] for name in _QUOTED if name in body}
        self.facts |= {name: (value, sequence) for name, value in stated.items()}
        if body["event"] == "contract.expired":
            self._expired.update(
                ("signed", "revision", "scan") if body["role"] == "signed" else [body["role"]]
            )
        elif body["event"] == "contract.party_signed":
            self._signed.add(body["field"])
            if scan := body.get("scan_digest"):
                self._scans.append(("scan", scan, sequence))
        elif body["event"] == "contract.replayed":
            self._expired.discard("unsigned")

    def disagreement(self, record: Mapping[str, Any]) -> str | None:
        """The first way in which a job's record departs from its entries."""
        job_id = record["job_id"]
        if "status" not in self.facts:
            return f"Job {job_id} has no audit entry that admits it."
        status = "unfinished" if record["status"] in ("queued", "running") else record["status"]
        found = {**record, "status": status, "voided": record["voided_at"] is not None}
        if status != "signed":
            found["page_count"] = None  # It is measured before the entry of the signing records it.
        for name, (value, sequence) in self.facts.items():
            if found[name] != value:
                return f"Audit entry {sequence} and the record of job {job_id} disagree on `{name}`."
        if self._signed != set(record.get("signed_fields", ())):
            return f"The audit entries and the record of job {job_id} disagree on which parties have signed."
        return None

    def blobs(self) -> list[tuple[str, str, int]]:
        """The role, digest and entry number of each blob that neither retention nor erasure has taken."""
        kept = [
            (role, *self.facts.get(name, (None, 0)))
            for role, name in _DIGEST_BY_ROLE.items()
            if role not in self._expired
        ]
        scans = [] if "scan" in self._expired else self._scans
        return [(role, str(digest), sequence) for role, digest, sequence in kept if digest] + scans


def _implied_by(body: Mapping[str, Any]) -> dict[str, object]:
    changes: dict[str, dict[str, object]] = {
        "contract.admitted": {
            **_UNDER_WAY,
            **_UNSIGNED,
            "replaced_by": None,
            "superseded_by": None,
            "voided": False,
        },
        "contract.replayed": {**_UNDER_WAY},
        "contract.signed": {"status": "signed"},
        "contract.failed": {"status": "failed", "error_code": body.get("code")},
        "contract.cancelled": {"status": "cancelled", "error_code": body.get("code")},
        "contract.replaced": {"replaced_by": body.get("by")},
        "contract.superseded": {"superseded_by": body.get("by")},
        "contract.voided": {"voided": True},
        "contract.invited": {"completion": "awaiting"},
        "contract.party_declined": {"completion": "declined"},
        "contract.completed": {"completion": "completed", "revision_digest": body.get("final_digest")},
        "contract.expired_unsigned": {"completion": "expired"},
        "contract.withdrawn": {"completion": "withdrawn"},
        "contract.erased": {"status": "erased", "completion": None, **dict.fromkeys(PERSONAL_DIGESTS)},
    }
    return changes.get(body["event"], {})
