"""Servers that a browser opens: we open them too, or say why not and call no link broken."""

import datetime
import ipaddress
import socket
import ssl
import threading
from contextlib import contextmanager, suppress

import certifi
import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from servers import CLOSE, Server, html, own_address, reply, tls_for

from trio_crawl import FetchError, Http, Politeness, Retry, open_client
from trio_crawl._fetch.net.tls import tls_context
from trio_crawl.check import check_links

AUTHORITY = trustme.CA()
SETTINGS_FRAME = b"\0\0\6\4\0\0\0\0\0\0\3\0\0\0\x80"
SMALL_DH = """-----BEGIN DH PARAMETERS-----
MIGHAoGBAPTcFSD1Nvgvjqjuck72ILfkg+rTt9pbuW+RmJmD/rwP98++g55+OThT
bLlG/IETJuXFs+aaVgDewiJ6zw+vQeJNMxWCjm99iyE8WT2iMwhSQFmMqIScs7Fe
xFjhUaQCGgdx5ZL7KGl37+xdH9/60mnsgKlsgC12iy2TwsKaSrS/AgEC
-----END DH PARAMETERS-----
"""


@pytest.fixture
def ca_file(tmp_path):
    AUTHORITY.cert_pem.write_to_path(tmp_path / "ca.pem")
    return tmp_path / "ca.pem"


async def get(url, verify):
    http, politeness = Http(allow_private=True, verify=verify), Politeness(delay=0, robots=False)
    async with open_client(http=http, politeness=politeness, retry=Retry(backoff=0.001)) as client:
        return (await client.get(url)).body


async def verdict(url, verify=True):
    with Server({"/": html(f"<a href='{url}'>")}) as site:
        report = await check_links(
            site.url(),
            http=Http(allow_private=True, verify=verify),
            politeness=Politeness(delay=0),
            retry=Retry(retries=0),
            external_delay=0,
        )
    [(kind, finding)] = [(kind, each) for kind in ("broken", "unchecked") for each in getattr(report, kind)]
    return kind, finding.reason


def old_server(suites, dh_file=None):
    address, key = own_address(), trustme.KeyType.ECDSA if "ECDSA" in suites else trustme.KeyType.RSA
    context = tls_for(AUTHORITY.issue_cert(address, key_type=key))
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    context.set_ciphers(suites)
    if dh_file:
        context.load_dh_params(dh_file)
    return Server(default=reply("old"), address=address, tls=context)


@contextmanager
def answering_a_greeting_with(data):
    """What no server that Python can make would say."""

    def serve():
        with suppress(OSError):
            while True:
                with listener.accept()[0] as peer:
                    peer.recv(65536)
                    peer.sendall(data)

    with socket.create_server((own_address(), 0)) as listener:
        (thread := threading.Thread(target=serve, daemon=True)).start()
        yield "https://{}:{}/".format(*listener.getsockname())
        listener.shutdown(socket.SHUT_RDWR)
        thread.join()


@pytest.mark.parametrize(
    "suite",
    [
        *("AES128-GCM-SHA256", "AES256-GCM-SHA384", "AES128-SHA", "AES256-SHA"),
        *("ECDHE-RSA-AES128-SHA", "ECDHE-RSA-AES256-SHA", "ECDHE-ECDSA-AES128-SHA"),
    ],
)
async def test_a_server_with_one_old_suite_opens(suite, ca_file):
    with old_server(suite) as server:
        assert [await get(server.url(), verify) for verify in (ca_file, False)] == [b"old"] * 2


def test_pythons_suites_are_offered_first_and_no_broken_one_at_all():
    usual = {suite["name"] for suite in ssl.create_default_context().get_ciphers()}
    ours = tls_context(False).get_ciphers()
    assert {suite["name"] for suite in ours[: len(usual)]} == usual
    assert all(suite["strength_bits"] >= 128 and suite["auth"] != "auth-null" for suite in ours)


@pytest.mark.skipif(
    all(suite["kea"] != "kx-dhe" for suite in tls_context(False).get_ciphers()),
    reason="needs an OpenSSL that has DHE",
)
async def test_a_small_dhe_key_is_avoided_and_never_accepted(tmp_path, ca_file):
    (dh_file := tmp_path / "dh.pem").write_text(SMALL_DH)
    with old_server("@SECLEVEL=1:DHE-RSA-AES128-GCM-SHA256:AES128-SHA", dh_file) as server:
        assert await get(server.url(), ca_file) == b"old"
        assert (server.connections, len(server.log)) == (2, 1)
    with old_server("@SECLEVEL=1:DHE-RSA-AES128-GCM-SHA256", dh_file) as server:
        with pytest.raises(FetchError, match="tls: the TLS handshake"):
            await get(server.url(), ca_file)
        assert server.log == []


async def test_the_handshake_goes_on_without_safe_renegotiation():
    hello = b"\x16\3\3\0\x2a" + b"\2\0\0\x26\3\3" + b"r" * 32 + b"\0\xc0\x2f\0"
    with answering_a_greeting_with(hello) as url, pytest.raises(FetchError, match="in the middle of TLS"):
        await get(url, False)


async def test_a_users_context_is_left_alone(ca_file):
    with old_server("AES128-SHA") as server:
        context = ssl.create_default_context(cafile=ca_file)
        context.set_ciphers("ECDHE+AESGCM")
        with pytest.raises(FetchError, match="tls: the TLS handshake"):
            await get(server.url(), context)


def plain_certificate(name, key, signer, extension):
    """With the one extension that it cannot do without, as `openssl req` and `openssl x509` make it."""
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(1)
    issuer, subject = (x509.Name.from_rfc4514_string(f"CN={each}") for each in ("authority", name))
    builder = x509.CertificateBuilder(issuer, subject, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(extension, critical=False).sign(signer, hashes.SHA256())
    return certificate.public_bytes(serialization.Encoding.PEM)


async def test_a_plain_private_authority_is_trusted(tmp_path, monkeypatch):
    address, (root, key) = own_address(), (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    ca_file, site_file = tmp_path / "ca.pem", tmp_path / "site.pem"
    ca_file.write_bytes(plain_certificate("authority", root, root, x509.BasicConstraints(True, None)))
    names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))])
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    site_file.write_bytes(plain_certificate("site", key, root, names) + key.private_bytes(*form))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(site_file)
    monkeypatch.setenv("SSL_CERT_FILE", str(ca_file))
    with Server(default=reply("ours"), address=address, tls=context) as server:
        assert [await get(server.url(), verify) for verify in (ca_file, True)] == [b"ours"] * 2


async def test_a_missing_intermediate_is_named_and_unchecked_until_it_is_trusted(ca_file):
    address, intermediate = own_address(), AUTHORITY.create_child_ca()
    certificate = intermediate.issue_cert(address)
    del certificate.cert_chain_pems[1:]
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with certificate.cert_chain_pems[0].tempfile() as leaf, certificate.private_key_pem.tempfile() as key:
        context.load_cert_chain(leaf, key)
    with Server(default=reply("whole"), address=address, tls=context) as server:
        kind, reason = await verdict(server.url(), ca_file)
        assert (kind, "intermediate certificate" in reason, server.log) == ("unchecked", True, [])
        intermediate.cert_pem.write_to_path(ca_file)
        assert await get(server.url(), ca_file) == b"whole"


async def test_a_certificate_that_a_browser_refuses_is_broken(ca_file):
    with Server(tls=tls_for(AUTHORITY.issue_cert("other.example"))) as server:
        assert (await verdict(server.url(), ca_file))[0] == "broken"


async def test_a_server_that_takes_only_h2_in_its_handshake_is_unchecked():
    with answering_a_greeting_with(b"\x15\3\3\0\2\2\x78") as url:
        kind, reason = await verdict(url)
    assert (kind, "speaks only HTTP/2" in reason) == ("unchecked", True)


@pytest.mark.parametrize("answer", [SETTINGS_FRAME, reply(status=505), reply(status=426)])
async def test_a_server_that_answers_only_http2_is_unchecked(answer):
    with Server({"/robots.txt": reply(status=404)}, default=[answer, CLOSE]) as server:
        kind, reason = await verdict(server.url())
    assert (kind, "only HTTP/2" in reason) == ("unchecked", True)


async def test_an_answer_in_http2_is_not_retried():
    with Server(default=[SETTINGS_FRAME, CLOSE]) as server:
        with pytest.raises(FetchError, match=r"protocol: .* speaks only HTTP/2"):
            await get(server.url(), True)
        assert len(server.log) == 1


def test_the_public_authorities_give_way_to_the_environments(tmp_path, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    assert (
        tls_context(True).get_ca_certs() == ssl.create_default_context(cafile=certifi.where()).get_ca_certs()
    )
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    context = tls_context(True)
    assert (context.get_ca_certs(), context.verify_mode, context.check_hostname) == (
        [],
        ssl.CERT_REQUIRED,
        True,
    )
