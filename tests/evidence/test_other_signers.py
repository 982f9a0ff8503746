"""Honest second signatures are accepted, whatever program made them and whatever release issued the file."""

import os
import subprocess
from itertools import product
from pathlib import Path

import pytest
from pyhanko.sign.fields import SigFieldSpec

from engross.evidence.pdf import verify_pdf
from support import keys, programs
from support.authority import running_authority
from support.other_programs import class_path, issued_by_first_release
from support.signing import contract, sign_with_stock_pyhanko, signer_for
from support.typesetting import paragraph, pdf_of, signature
from support.updates import BLANK

HERE = Path(__file__).parent
ISSUED = ["today", "B-LTA", "0.1.0"]
PLACES = ["guardian", "invisible", "visible"]
CASES = list(product(ISSUED, ["pyhanko", "pdfbox", "itext"], PLACES))
IN_TURN = [("pdfbox", "guardian"), ("itext", "visible"), ("itext", "invisible"), ("pdfbox", "invisible")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Each case as a file. One run of Java makes all of its own."""
    folder = tmp_path_factory.mktemp("signed")
    (folder / "today").write_bytes(signer_for(keys.issue()).sign(contract()))
    (folder / "0.1.0").write_bytes(issued_by_first_release())
    blocks = [paragraph("Agreed."), signature("school"), signature("guardian")]
    with running_authority() as authority:
        signer = signer_for(authority.issue(), level="B-LTA", timestamp_url=authority.timestamp_url)
        (folder / "B-LTA").write_bytes(signer.sign(pdf_of(blocks, title="École <क्षितिज> & “Söhne”")))

    key, jobs = keys.issue("Meera Valsan", private=keys.rsa_key()), []
    for issued, program, place in CASES:
        source, out = folder / issued, folder / f"{issued}-{program}-{place}"
        if program == "pyhanko":
            new = (
                None
                if place == "guardian"
                else SigFieldSpec(place, box=BLANK if place == "visible" else None)
            )
            out.write_bytes(sign_with_stock_pyhanko(source.read_bytes(), key, place, new))
        else:
            jobs += [program, place, source, out]
    for turn, job in enumerate(IN_TURN):
        jobs += [*job, folder / (f"turn-{turn}" if turn else "0.1.0"), folder / f"turn-{turn + 1}"]
    programs.installed("javac", "default-jdk-headless")
    java = ["java", f"-Dpdfbox.fontcache={folder}", "-cp", os.pathsep.join(class_path())]
    source = HERE / "signers" / "SignAgain.java"
    subprocess.run([*java, source, key.pkcs12(folder), keys.PASSWORD, *jobs], check=True)
    return folder


@pytest.mark.parametrize(("issued", "program", "place"), CASES)
def test_a_second_signature_is_accepted_and_its_box_is_named(folder, issued, program, place):
    found = verify_pdf((folder / f"{issued}-{program}-{place}").read_bytes(), [keys.root().der])
    assert found.intact, found.failure.detail
    _, second = found.signers
    assert (second.name, second.trusted) == ("Meera Valsan", True)
    assert (second.field == "guardian", second.box is None) == (place == "guardian", place == "invisible")
    if place == "visible":
        assert f'"{second.field}" (page 1, from 400, 8 to 550, 28 pt)' in found.steps[2].detail


def test_several_programs_may_sign_in_turn(folder):
    found = verify_pdf((folder / f"turn-{len(IN_TURN)}").read_bytes(), [])
    assert found.intact, found.failure.detail
    assert len(found.signers) == 1 + len(IN_TURN)
