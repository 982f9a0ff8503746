"""A certificate authority on loopback, with certomancer's timestamp, OCSP and revocation-list services."""

import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from asn1crypto import crl, ocsp, tsp
from asn1crypto import keys as asn1_keys
from asn1crypto import x509 as asn1
from certomancer import services
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.ocsp import OCSPRequestBuilder

from support import keys

_AGES = {"starts": -5000 * keys.DAY, "ends": 5000 * keys.DAY}


@contextmanager
def running_authority():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.authority = Authority(f"http://127.0.0.1:{server.server_port}")
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server.authority
        finally:
            server.shutdown()
            thread.join()


class Authority(services.RevocationInfoInterface):
    """An issuer under `keys.root()`. What it issues is checked by OCSP; it is itself checked by list."""

    def __init__(self, url):
        self.timestamp_url = f"{url}/timestamp"
        self.down = set()
        """Which of "timestamp", "ocsp" and "crl" answer 503."""
        self.replies = {}
        """By service: a function from the genuine reply to the one sent."""
        self.revoked = {}
        """Dates of revocation, by serial number."""
        self.clock_offset = timedelta()
        self.sends_root = True
        self._url = url
        listed = x509.DistributionPoint([x509.UniformResourceIdentifier(f"{url}/crl")], None, None, None)
        self.issuer = keys.issue(
            "Test Issuer", usage=keys.ISSUING, extensions=[x509.CRLDistributionPoints([listed])], **_AGES
        )
        stamping = x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.TIME_STAMPING])
        self.timestamper = self.issue("Test Timestamps", extensions=[stamping], **_AGES)

    def issue(self, name="Northfield School", extensions=(), **options):
        responder = x509.UniformResourceIdentifier(f"{self._url}/ocsp")
        access = x509.AccessDescription(x509.AuthorityInformationAccessOID.OCSP, responder)
        extensions = [*extensions, x509.AuthorityInformationAccess([access])]
        return keys.issue(name, self.issuer, extensions=extensions, **options)

    def revoke(self, key, ago=timedelta(hours=1)):
        self.revoked[key.certificate.serial_number] = self._now() - ago

    def status_of(self, key):
        """The OCSP response for a key, as of now."""
        request = OCSPRequestBuilder().add_certificate(
            key.certificate, self.issuer.certificate, hashes.SHA1()
        )
        return self.ocsp(request.build().public_bytes(Encoding.DER))[1]

    def timestamp(self, request):
        issuers = [self.issuer, keys.root()] if self.sends_root else [self.issuer]
        service = services.TimeStamper(
            _certificate(self.timestamper),
            _private(self.timestamper),
            certs_to_embed=map(_certificate, issuers),
            fixed_dt=self._now(),
        )
        return "application/timestamp-reply", service.request_tsa_response(tsp.TimeStampReq.load(request))

    def ocsp(self, request):
        service = services.SimpleOCSPResponder(
            _certificate(self.issuer), _private(self.issuer), _algorithm(self.issuer), self._now(), self
        )
        return "application/ocsp-response", service.build_ocsp_response(ocsp.OCSPRequest.load(request))

    def crl(self, _request):
        root = _certificate(keys.root())
        builder = services.CRLBuilder(
            root.subject, _private(keys.root()), _algorithm(keys.root()), root.public_key.sha1
        )
        return "application/pkix-crl", builder.build_crl(1, self._now(), self._now() + keys.DAY, [])

    def get_issuer_cert(self):
        return _certificate(self.issuer)

    def check_revocation_status(self, cid, at_time):
        if revoked := self.revoked.get(cid["serial_number"].native):
            details = {"revocation_time": revoked, "revocation_reason": crl.CRLReason("key_compromise")}
            return ocsp.CertStatus("revoked", details), []
        return ocsp.CertStatus("good"), []

    def _now(self):
        return datetime.now(UTC).replace(microsecond=0) + self.clock_offset


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        authority, service = self.server.authority, self.path.strip("/")
        request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if service in authority.down:
            self.send_error(503)
            return
        kind, reply = getattr(authority, service)(request)
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(authority.replies.get(service, bytes)(reply.dump()))

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass


def _certificate(key):
    return asn1.Certificate.load(key.der)


def _private(key):
    content = key.private.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption())
    return asn1_keys.PrivateKeyInfo.load(content)


def _algorithm(key):
    return services.choose_signed_digest("sha256", _certificate(key).public_key)
