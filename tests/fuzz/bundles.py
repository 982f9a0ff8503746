"""A changed bundle gets a verdict, and passes only if it still holds the same contract, data and template.

The first byte chooses what to change: the archive, or one file. The manifest is then signed anew, so that the
later steps are reached.
"""

from contextlib import suppress
from dataclasses import replace

from fuzz.splices import overwriting, spliced

from engross.documents.content import digests_of, version_of
from engross.evidence.archive import pack, unpack
from engross.evidence.bundle import CONTRACT, DATA, MANIFEST, TEMPLATE, verify
from engross.evidence.bundling import write_bundle
from engross.evidence.statements import sign_statement
from engross.schemas.digests import digest_of
from engross.schemas.errors import LimitExceeded
from engross.schemas.evidence import Manifest
from support import keys
from support.bundles import OURS, chain_of, evidence_of, history_of
from support.signing import contract, signer_for

SIGNER, TRUSTED = signer_for(keys.issue()), [keys.root().der]
_PDF, _TEMPLATE = SIGNER.sign(contract()), {"body.md": b"Small, so that each attempt is quick."}
_HISTORY = history_of(_PDF, SIGNER, template_version=version_of(digests_of(_TEMPLATE)))
BUNDLE = write_bundle(
    replace(evidence_of(_PDF, list(chain_of(_HISTORY)), SIGNER), template=_TEMPLATE), SIGNER
)
FILES = unpack(BUNDLE)
PARTS = [*FILES.items(), (None, BUNDLE)]
assert verify(BUNDLE, TRUSTED).ok

SEEDS = [
    bytes([number]) + overwriting(len(content) * percent // 100)
    for number, (_, content) in enumerate(PARTS)
    for percent in (0, 10, 50, 90, 99)
]


def attempt(content):
    name, genuine = PARTS[int.from_bytes(content[:1]) % len(PARTS)]
    bundle = spliced(genuine, content[1:])
    if name:
        files = FILES | {name: bundle}
        if name != MANIFEST:
            listed = {path: digest_of(each) for path, each in files.items() if path != MANIFEST}
            files[MANIFEST] = (
                sign_statement(Manifest, SIGNER, **OURS, files=listed).model_dump_json().encode()
            )
        bundle = pack(files)
    with suppress(LimitExceeded):
        verdict = verify(bundle, TRUSTED)
        verdict.model_dump_json()
        assert not verdict.ok or _substance(unpack(bundle)) == _substance(FILES)


def _substance(files):
    return {
        name: each for name, each in files.items() if name in (CONTRACT, DATA) or name.startswith(TEMPLATE)
    }
