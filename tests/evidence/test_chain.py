import hashlib
import random
import tracemalloc
from zoneinfo import ZoneInfo

import pytest

from engross.evidence.chain import GENESIS, Head, check_chain, encode_body, link, seal
from engross.evidence.checkpoints import make_checkpoint, read_checkpoint, verify_chain
from engross.schemas.errors import InvalidRequest, VerificationFailed
from support import keys
from support.bundles import chain_of
from support.signing import signer_for


def events(count):
    return ({"event": "contract.admitted", "key": f"k{number}"} for number in range(count))


def blank(entry):
    return entry._replace(salt=None, body=None)


@pytest.fixture
def entries():
    return list(chain_of(events(8)))


@pytest.fixture(scope="module")
def signer():
    return signer_for(keys.issue())


def verify(entries, *checkpoints):
    return verify_chain("northfield", entries, checkpoints, [keys.root().der])


def test_the_format_is_the_documented_one():
    body = encode_body({"school": "école", "at": 1})
    assert body == '{"at":1,"school":"école"}'.encode()
    sealed = "sha256:" + hashlib.sha256(b"s" * 32 + body).hexdigest()
    assert seal(b"s" * 32, body) == sealed
    assert (
        link(GENESIS, sealed) == "sha256:" + hashlib.sha256(f"sha256:{'0' * 64}{sealed}".encode()).hexdigest()
    )


def test_a_sound_chain_gives_its_head(entries):
    assert check_chain(entries) == Head(8, entries[-1].link)
    assert check_chain([]) == Head(0, GENESIS)


def resealed(entry):
    return entry._replace(body=b"{}", seal=seal(entry.salt, b"{}"))


DEFECTS = {
    "body edited": lambda e, i: [e[i]._replace(body=b"{}"), *e[i + 1 :]],
    "body edited and sealed again": lambda e, i: [resealed(e[i]), *e[i + 1 :]],
    "body moved into the salt": lambda e, i: [
        e[i]._replace(salt=e[i].salt + e[i].body, body=b""),
        *e[i + 1 :],
    ],
    "salt dropped": lambda e, i: [e[i]._replace(salt=None), *e[i + 1 :]],
    "link edited": lambda e, i: [e[i]._replace(link=GENESIS), *e[i + 1 :]],
    "blanked without a record": lambda e, i: [blank(e[i]), *e[i + 1 :]],
    "removed": lambda e, i: e[i + 1 :],
    "removed, and the rest renumbered": lambda e, i: [
        x._replace(sequence=x.sequence - 1) for x in e[i + 1 :]
    ],
    "swapped with the next": lambda e, i: [e[i + 1], e[i], *e[i + 2 :]],
}


@pytest.mark.parametrize("defect", DEFECTS)
def test_the_first_bad_entry_is_named_wherever_it_is(entries, defect):
    for index in range(len(entries) - 1):
        with pytest.raises(VerificationFailed, match=f"^Audit entry {index + 1} "):
            check_chain([*entries[:index], *DEFECTS[defect](entries, index)])


def test_any_recorded_erasure_leaves_the_chain_sound():
    chance = random.Random(5)
    for _ in range(20):
        erased = chance.sample(range(1, 21), chance.randint(1, 20))
        whole = list(chain_of([*events(20), {"event": "contract.erased", "erases": erased}]))
        assert check_chain(blank(e) if e.sequence in erased else e for e in whole) == check_chain(whole)


def test_memory_does_not_grow_with_the_chain():
    tracemalloc.start()
    try:
        assert check_chain(chain_of(events(10_000))).length == 10_000
        assert tracemalloc.get_traced_memory()[1] < 200_000
    finally:
        tracemalloc.stop()


def test_exported_checkpoints_hold_as_the_chain_grows(entries, signer):
    heads = [check_chain(entries[:length]) for length in (8, 0, 3, 3)]
    exported = [make_checkpoint("northfield", head, signer).model_dump_json(indent=2) for head in heads]
    assert verify(entries, *(read_checkpoint(each.encode()) for each in exported)).length == 8


def test_a_checkpoint_holds_when_its_time_is_given_in_another_zone(entries, signer):
    checkpoint = make_checkpoint("northfield", check_chain(entries), signer)
    local = checkpoint.at.astimezone(ZoneInfo("Asia/Kolkata"))
    assert verify(entries, checkpoint.model_copy(update={"at": local})).length == 8


def test_a_checkpoint_exposes_a_chain_that_was_cut_short_or_written_anew(entries, signer):
    checkpoint = make_checkpoint("northfield", check_chain(entries[:6]), signer)
    with pytest.raises(VerificationFailed, match="entry 5 is missing: a checkpoint counts 6"):
        verify(entries[:4], checkpoint)
    with pytest.raises(VerificationFailed, match="entry 6 differs from its checkpoint"):
        verify(chain_of(events(9)), checkpoint)


def test_a_checkpoint_must_be_unchanged_the_schools_and_trusted(entries, signer):
    head = check_chain(entries)
    genuine = make_checkpoint("northfield", head, signer)
    for reason, checkpoint in [
        ("changed after it was signed", genuine.model_copy(update={"length": 7, "head": entries[6].link})),
        ("changed after it was signed", genuine.model_copy(update={"at": genuine.at - keys.DAY})),
        ("changed after it was signed", genuine.model_copy(update={"certificates": ["?"]})),
        ("another school", make_checkpoint("lakeview", head, signer)),
        ("no valid chain", make_checkpoint("northfield", head, signer_for(keys.self_signed("Northfield")))),
    ]:
        with pytest.raises(VerificationFailed, match=reason):
            verify(entries, checkpoint)


@pytest.mark.parametrize("content", [b"", b"[]", b"{}", b'{"length": -1}', b"\xff\xfe\x00"])
def test_a_file_that_is_no_checkpoint_is_refused_by_name(content):
    with pytest.raises(InvalidRequest, match=r"kept\.json"):
        read_checkpoint(content, "kept.json")
