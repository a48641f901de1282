import shutil
import socket
import ssl
import subprocess

import pytest

from osmosis_kit.judges import transport
from tests.judges.standin import Fail, StandIn

BODY = b'{"messages": []}'


@pytest.fixture(autouse=True)
def fresh_pools():
    yield
    transport._pools.cache_clear()
    transport._trusted.cache_clear()


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_a_certificate_is_checked(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=test",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
    ]
    subprocess.run([*make, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server = StandIn()
    server.socket = context.wrap_socket(server.socket, server_side=True)
    url = server.url.replace("http", "https") + "/v1/messages"
    with server:
        with pytest.raises(transport.NoResponse, match="CERTIFICATE_VERIFY_FAILED"):
            transport.post(url, {}, BODY, 60)
        transport._pools.cache_clear()
        transport._trusted.cache_clear()
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert transport.post(url, {}, BODY, 60).status == 200


def test_a_proxy_is_used_for_all_but_this_machine(server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url.replace("//", "//me:pw@"))
    monkeypatch.setenv("no_proxy", "")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        far = f"http://127.1:{unused.getsockname()[1]}/v1/messages"  # loopback, by a name that is not exempt
        transport.post(far, {}, BODY, 60)
    transport.post(f"{server.url}/v1/messages", {}, BODY, 60)
    assert [(call.path, "proxy-authorization" in call.headers) for call in server.calls] == [
        (far, True),
        ("/v1/messages", False),
    ]


def test_an_endless_reply_is_cut_off(server, monkeypatch):
    monkeypatch.setattr(transport, "MOST_BYTES", 1000)
    server.script(Fail(200, "x" * 5000))
    with pytest.raises(transport.NoResponse, match="larger than"):
        transport.post(f"{server.url}/v1/messages", {}, BODY, 60)
