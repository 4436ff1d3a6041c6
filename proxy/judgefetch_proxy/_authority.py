"""The proxy's certificate authority, and the TLS that it offers to clients."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime
from functools import lru_cache
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)
from mitmproxy import certs
from OpenSSL import SSL

from judgefetch_allowlist.reasons import InputError
from judgefetch_allowlist.rules.urls import Url

type _PrivateKey = rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey

_HTTP_1 = b"http/1.1"
_CACHED_HOSTS = 256


class Authority:
    """Reads `ca.pem`, and writes to its folder only if that is missing."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "ca.pem"
        if not self.path.exists():
            _create(self.path)
        self._key, self._certificate = _load(self.path)
        self._cached_context = lru_cache(_CACHED_HOSTS)(self._context)

    @property
    def certificate(self) -> bytes:
        return self._certificate.public_bytes(Encoding.PEM)

    def publish(self, pem: bytes, path: Path, flag: str) -> None:
        """Writes public certificates atomically, to the file that the option `flag` names."""
        if path.resolve() == self.path.resolve():
            raise InputError(f"{path}: that is the CA's key; give {flag} another file")
        try:
            if path.exists() and not path.is_file():  # Such as /dev/stdout: never replace it.
                path.write_bytes(pem)
                return
            path.parent.mkdir(parents=True, exist_ok=True)
            with _temporary_file(path, pem) as temporary:
                temporary.chmod(0o644)
                temporary.replace(path)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}; give {flag} a writable file") from None

    def accept(self, origin: Url) -> SSL.Connection:
        """Make the server's side of a handshake, as `origin`."""
        # The date is in the cache's key, so a certificate is replaced long before it expires.
        connection = SSL.Connection(self._cached_context(origin, date.today()))
        connection.set_accept_state()
        return connection

    def _context(self, origin: Url, _today: date) -> SSL.Context:
        name = x509.IPAddress(origin.address) if origin.address else x509.DNSName(origin.host)
        leaf = certs.dummy_cert(self._key, self._certificate, origin.host, [name])
        context = SSL.Context(SSL.TLS_SERVER_METHOD)
        context.set_min_proto_version(SSL.TLS1_2_VERSION)
        context.set_options(SSL.OP_NO_RENEGOTIATION)
        context.set_session_cache_mode(SSL.SESS_CACHE_OFF)
        context.use_certificate(leaf.to_cryptography())
        context.use_privatekey(self._key)
        context.set_alpn_select_callback(
            lambda _, offers: _HTTP_1 if _HTTP_1 in offers else SSL.NO_OVERLAPPING_PROTOCOLS
        )
        return context


def _create(path: Path) -> None:
    key, certificate = certs.create_ca("judgefetch", "judgefetch proxy CA", 2048)
    pem = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        # Linking never overwrites, so two proxies that start together both use the first one's CA.
        with (
            _temporary_file(path, pem + certificate.public_bytes(Encoding.PEM)) as temporary,
            suppress(FileExistsError),
        ):
            path.hardlink_to(temporary)
    except OSError as error:
        fix = "give --ca-dir a writable folder, or one that holds ca.pem"
        raise InputError(f"{path}: cannot make the CA ({error.strerror}); {fix}") from None


def _load(path: Path) -> tuple[_PrivateKey, x509.Certificate]:
    fix = "make a new one with `judgefetch proxy --ca-only --ca-dir NEW_FOLDER`"
    pem = path.read_bytes()
    try:
        key = load_pem_private_key(pem, None)
        certificate = x509.load_pem_x509_certificate(pem)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise InputError(f"{path}: not an unencrypted PEM key and certificate; {fix}") from None
    if not isinstance(key, rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey):
        raise InputError(f"{path}: the key is neither RSA nor ECDSA; {fix}")
    if key.public_key() != certificate.public_key() or not certs.Cert(certificate).is_ca:
        raise InputError(f"{path}: the certificate is not that of a CA with this key; {fix}")
    if certificate.not_valid_after_utc < datetime.now(UTC):
        raise InputError(f"{path}: the certificate has expired; {fix}")
    return key, certificate


@contextmanager
def _temporary_file(path: Path, content: bytes) -> Iterator[Path]:
    """Write a temporary file beside `path`, with mode 0600, and flush it to disk."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)
