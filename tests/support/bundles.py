"""Audit chains and the evidence for a contract, built without a database."""

from engross.documents.content import read_folder
from engross.evidence.bundling import Evidence
from engross.evidence.chain import GENESIS, Entry, check_chain, encode_body, link, new_salt, seal
from engross.evidence.checkpoints import make_checkpoint
from engross.schemas.data import serialize
from engross.schemas.digests import digest_of
from support.signing import AGREEMENT, agreement, contract, sample

OURS = {"school": "northfield", "key": "enr-1042", "job_id": "job-1"}
THEIRS = {"school": "northfield", "key": "enr-private", "job_id": "job-2"}


def chain_of(bodies):
    last = GENESIS
    for sequence, fields in enumerate(bodies, 1):
        salt, body = new_salt(), encode_body(fields)
        sealed = seal(salt, body)
        last = link(last, sealed)
        yield Entry(sequence, sealed, last, salt, body)


def history_of(signed, signer, **recorded):
    """Our contract's three entries, each between two of another's. `recorded` overrides what they say."""
    facts = {
        "template": "agreement",
        "template_version": agreement().version,
        "input_digest": digest_of(serialize(sample())),
        "output_digest": digest_of(contract()),
        "signed_digest": digest_of(signed),
        "signing_identity": signer.identity,
    } | recorded
    bodies = [{"event": "contract.failed", **THEIRS}]
    for event in ("admitted", "rendered", "signed"):
        bodies += [{"event": f"contract.{event}", **OURS, **facts}, {"event": f"contract.{event}", **THEIRS}]
    return bodies


def evidence_of(signed, entries, signer):
    ours = [entry for entry in entries if b'"job-1"' in entry.body]
    before = ours[0].sequence - 1
    return Evidence(
        key=OURS["key"],
        job_id=OURS["job_id"],
        pdf=signed,
        template=read_folder(AGREEMENT),
        data=serialize(sample()),
        entries=ours,
        previous_link=entries[before - 1].link if before else GENESIS,
        seals=[entry.seal for entry in entries[before:]],
        checkpoint=make_checkpoint(OURS["school"], check_chain(entries), signer),
    )
