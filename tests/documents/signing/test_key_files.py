import subprocess

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import NoEncryption, pkcs12

from engross.documents.signing import Pkcs12Signer, create_development_key, open_signer
from engross.documents.signing.certificates import read_certificates
from engross.evidence.pdf import verify_pdf
from engross.schemas.digests import digest_of
from engross.schemas.errors import InvalidRequest, InvalidSigningKey
from support import keys
from support.programs import installed
from support.signing import contract, signer_for, stock_verdicts


def openssl(*arguments):
    subprocess.run([installed("openssl", "openssl"), *arguments], check=True, capture_output=True)


def signs_validly(signer):
    return stock_verdicts(signer.sign(contract())) == {"school": True}


@pytest.mark.parametrize(
    "cipher",
    [["-legacy"], ["-keypbe", "PBE-SHA1-3DES", "-certpbe", "PBE-SHA1-3DES", "-macalg", "sha1"], []],
    ids=["RC2-40", "3DES", "AES"],
)
def test_old_and_new_pkcs12_exports_both_sign(tmp_path, cipher):
    key, exported = keys.issue(private=keys.rsa_key()), tmp_path / "school.pfx"
    files = ["-inkey", key.key_pem(tmp_path), "-in", key.chain_pem(tmp_path), "-out", exported]
    openssl("pkcs12", "-export", *files, *cipher, "-passout", "pass:schlüssel")
    assert signs_validly(Pkcs12Signer(exported, password="schlüssel"))


@pytest.mark.parametrize("curve", [ec.SECP256R1(), ec.SECP384R1(), ec.SECP521R1()], ids=lambda c: c.name)
def test_an_elliptic_curve_key_signs(tmp_path, curve):
    key = keys.issue("Neem Grove School", private=ec.generate_private_key(curve))
    assert signs_validly(Pkcs12Signer(key.pkcs12(tmp_path), keys.PASSWORD))


def test_a_pem_key_and_its_chain_may_share_a_file_in_any_order(tmp_path):
    issuer = keys.issue("Issuer", usage=keys.ISSUING)
    key = keys.issue(issuer=issuer)
    parts = [issuer.chain_pem(tmp_path), keys.issue("Stranger").chain_pem(tmp_path), key.chain_pem(tmp_path)]
    combined = b"Bag Attributes\n".join(p.read_bytes() for p in [*parts, key.key_pem(tmp_path, "secret")])
    (tmp_path / "all.pem").write_bytes(b"\xef\xbb\xbf" + combined.replace(b"\n", b"\r\n"))
    signer = open_signer(tmp_path / "all.pem", "secret")
    assert signer.certificates == [key.der, issuer.der, keys.root().der]
    assert signs_validly(signer)


def test_a_renewed_certificate_is_preferred_to_the_expired_one_of_the_same_key(tmp_path):
    old = keys.expired()
    renewed = keys.issue(private=old.private)
    both = tmp_path / "both.pem"
    both.write_bytes(old.chain_pem(tmp_path).read_bytes() + renewed.chain_pem(tmp_path).read_bytes())
    assert open_signer(old.key_pem(tmp_path), certificate=both).certificates[0] == renewed.der


def test_a_plain_openssl_certificate_without_key_usage_signs(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    new_key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", key]
    openssl("req", "-x509", *new_key, "-subj", "/O=Neem Grove", "-out", certificate)
    signed = open_signer(key, certificate=certificate).sign(contract())
    found = verify_pdf(signed, read_certificates(certificate.read_bytes()))
    assert (found.ok, found.signers[0].name) == (True, "Neem Grove")


def test_a_signer_describes_its_identity():
    key = keys.issue("Northfield School")
    signer = signer_for(key)
    assert signer.identity == f"CN=Northfield School ({digest_of(key.der)})"
    assert signer.expires == key.certificate.not_valid_after_utc
    assert not signer.is_development


def test_the_development_key_signs_and_says_what_it_is(tmp_path):
    (tmp_path / "dev.p12").write_bytes(create_development_key())
    signer = Pkcs12Signer(tmp_path / "dev.p12")
    assert signer.is_development
    assert "development" in signer.identity
    assert verify_pdf(signer.sign(contract()), signer.certificates).ok


def written(folder, content):
    (folder / "key").write_bytes(content)
    return folder / "key"


def certificates_only(folder):
    chain = keys.issue().chain
    return written(folder, pkcs12.serialize_key_and_certificates(None, None, None, chain, NoEncryption()))


def of(private):
    return keys.issue(private=private)


UNUSABLE = {
    "the password is wrong": lambda at: (keys.issue().pkcs12(at), "guess-1234"),
    "needs a password": lambda at: (keys.issue().pkcs12(at), None),
    "the password is wrong, or the key": lambda at: (keys.issue().key_pem(at, "secret"), "guess-1234"),
    "is encrypted": lambda at: (keys.issue().key_pem(at, "secret"), None),
    "is not encrypted": lambda at: (keys.issue().key_pem(at), "guess-1234"),
    "No such file": lambda at: (at / "absent.p12", None),
    "Is a directory": lambda at: (at, None),
    "neither PKCS#12 nor PEM": lambda at: (written(at, b""), None),
    "Export it again, with the key": lambda at: (certificates_only(at), None),
    "not the certificate's": lambda at: (keys.issue().chain_pem(at), None),
    "without a certificate": lambda at: (keys.issue().key_pem(at), None),
    r"expired on \d{4}-\d\d-\d\d": lambda at: (keys.expired().pkcs12(at, None), None),
    r"not valid until \d{4}-\d\d-\d\d": lambda at: (keys.not_yet_valid().pkcs12(at, None), None),
    "nonRepudiation": lambda at: (keys.issue(usage=["digital_signature"]).pkcs12(at, None), None),
    "at least 2048 bits": lambda at: (of(rsa.generate_private_key(65537, 1024)).pkcs12(at, None), None),
    "kind or size of key": lambda at: (of(ed25519.Ed25519PrivateKey.generate()).pkcs12(at, None), None),
}


@pytest.mark.parametrize("reason", UNUSABLE)
def test_an_unusable_key_is_refused_on_loading_with_file_and_reason(tmp_path, reason):
    path, password = UNUSABLE[reason](tmp_path)
    with pytest.raises(InvalidSigningKey, match=reason) as refusal:
        open_signer(path, password)
    assert str(path) in str(refusal.value)
    assert "guess-1234" not in str(refusal.value)


def test_a_key_is_refused_with_the_certificate_of_another(tmp_path):
    with pytest.raises(InvalidSigningKey, match="does not belong to the certificate"):
        open_signer(keys.issue().key_pem(tmp_path), certificate=keys.issue().chain_pem(tmp_path))


def test_certificates_are_read_from_pem_and_der_and_nothing_else(tmp_path):
    key = keys.issue()
    assert read_certificates(key.chain_pem(tmp_path).read_bytes()) == [key.der, keys.root().der]
    assert x509.load_der_x509_certificate(*read_certificates(key.der)) == key.certificate
    for content in (b"", key.der[:-9], key.key_pem(tmp_path).read_bytes()):
        with pytest.raises(InvalidRequest, match=r"roots\.pem holds no readable certificate"):
            read_certificates(content, "roots.pem")
