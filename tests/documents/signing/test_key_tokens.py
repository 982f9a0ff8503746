import subprocess
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pkcs11
import pytest
from pkcs11.util.x509 import decode_x509_certificate

from engross.documents.signing import open_signer
from engross.schemas.errors import InvalidSigningKey, Unavailable
from support import keys
from support.programs import installed
from support.signing import contract, stock_verdicts

PIN = "482913"


class Token:
    """SoftHSM, holding an RSA key with its certificate and a P-256 key without."""

    def __init__(self, folder):
        self.folder = folder
        self.tool = installed("softhsm2-util", "softhsm2")
        self.module = str(self.tool.resolve().parents[1] / "lib/softhsm/libsofthsm2.so")
        self.rsa, self.ec = keys.issue(private=keys.rsa_key()), keys.issue()
        self.run("--init-token", "--free", "--label", "school keys", "--so-pin", "000000")
        for number, (label, key) in enumerate({"rsa": self.rsa, "ec": self.ec}.items(), 1):
            self.run(
                "--import",
                key.key_pem(folder),
                "--token",
                "school keys",
                "--label",
                label,
                "--id",
                f"0{number}",
            )
        with (
            pkcs11.lib(self.module)
            .get_token(token_label="school keys")
            .open(rw=True, user_pin=PIN) as session
        ):
            certificate = decode_x509_certificate(self.rsa.der)
            session.create_object({**certificate, pkcs11.Attribute.TOKEN: True})

    def run(self, *arguments):
        subprocess.run([self.tool, *arguments, "--pin", PIN], check=True, capture_output=True)

    def uri(self, path):
        return f"pkcs11:token=school%20keys;{path}?module-path={self.module}"

    def restart(self):
        """End every session, as a token does when it is unplugged."""
        pkcs11.lib(self.module).reinitialize()


@pytest.fixture(scope="module")
def softhsm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("softhsm")
    (folder / "tokens").mkdir()
    (folder / "softhsm2.conf").write_text(f"directories.tokendir = {folder / 'tokens'}\nlog.level = ERROR\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOFTHSM2_CONF", str(folder / "softhsm2.conf"))
        yield Token(folder)


@pytest.fixture
def token(softhsm):
    softhsm.restart()
    return softhsm


def test_two_keys_of_one_token_sign_from_many_threads(token):
    with_certificate = open_signer(token.uri("object=rsa"), PIN)
    without = open_signer(
        token.uri("id=%02") + f"&pin-value={PIN}", certificate=token.ec.chain_pem(token.folder)
    )
    assert (with_certificate.certificates[0], without.certificates[0]) == (token.rsa.der, token.ec.der)
    pdf = contract()
    with ThreadPoolExecutor(4) as threads:
        signed = list(threads.map(lambda signer: signer.sign(pdf), [with_certificate, without] * 4))
    assert [stock_verdicts(each) for each in signed] == [{"school": True}] * 8


def test_a_lost_session_is_opened_again(token):
    signer = open_signer(token.uri("object=rsa"), PIN)
    token.restart()
    assert stock_verdicts(signer.sign(contract())) == {"school": True}


def test_a_token_that_is_away_is_an_outage_until_it_returns(token):
    signer = open_signer(token.uri("object=rsa"), PIN)
    [stored] = (token.folder / "tokens").iterdir()
    away = stored.rename(token.folder / "away")
    token.restart()
    with pytest.raises(Unavailable, match="does not answer"):
        signer.sign(contract())
    away.rename(stored)
    token.restart()
    assert stock_verdicts(signer.sign(contract())) == {"school": True}


@pytest.mark.parametrize(
    ("uri", "reason"),
    [
        (lambda token: token.uri("object=rsa") + "&pin-value=999111", "refused the PIN"),
        (lambda token: token.uri("object=rsa;pin-value=999111"), "belongs after"),
        (lambda token: token.uri("object=rsa"), "0 private keys"),
        (lambda token: token.uri("object=other") + f"&pin-value={PIN}", "0 private keys"),
        (lambda token: token.uri("type=private") + f"&pin-value={PIN}", "2 private keys"),
        (lambda token: token.uri("object=ec") + f"&pin-value={PIN}", "does not belong to the certificate"),
        (lambda token: "pkcs11:object=rsa?pin-value=999111", "names no module"),
        (lambda token: f"pkcs11:object=rsa?module-path={token.folder}/absent.so", "cannot be loaded"),
    ],
)
def test_a_mistaken_uri_is_refused_without_showing_the_pin(token, uri, reason):
    with pytest.raises(InvalidSigningKey, match=reason) as refusal:
        open_signer(uri(token))
    assert "999111" not in str(refusal.value)
    assert PIN not in str(refusal.value)


def test_a_pin_that_was_refused_is_not_tried_again(token, monkeypatch):
    with pytest.raises(InvalidSigningKey, match="refused the PIN"):
        open_signer(token.uri("object=rsa"), "777000")
    with monkeypatch.context() as patched:
        patched.setattr(
            pkcs11, "lib", lambda _: Mock(get_token=lambda **_: pytest.fail("It was tried again."))
        )
        with pytest.raises(InvalidSigningKey, match="refused the PIN"):
            open_signer(token.uri("object=ec"), "777000")
    assert open_signer(token.uri("object=rsa"), PIN).certificates[0] == token.rsa.der
