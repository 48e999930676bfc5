"""One URL means the same to a source, a warehouse and the catalog, on real servers with TLS."""

import datetime
import ipaddress
import shutil
import socket
import tempfile
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest

from northstar_pipeline.catalog.database import Database
from northstar_pipeline.loads.databases.source import table_keys
from northstar_pipeline.model.errors import NorthstarError
from northstar_pipeline.model.lake_settings import Limits
from northstar_pipeline.model.source_settings import SourceSettings
from northstar_pipeline.warehouses.registry import open_warehouse
from northstar_pipeline_tests.support.servers import connect_postgres, mysql_server, postgres_server

pytestmark = pytest.mark.servers


def certify(folder, name, address=None, issuer=None):
    """Writes NAME.pem and NAME.key. Without an address, the certificate is an authority's."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(65537, 2048)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    signer, signing_key = issuer or (subject, key)
    today, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(
        signer, subject, key.public_key(), x509.random_serial_number(), today - day, today + day
    ).add_extension(x509.BasicConstraints(address is None, None), critical=True)
    if address:
        names = [x509.IPAddress(ipaddress.ip_address(address)), x509.DNSName("db.test")]
        builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
    pem = serialization.Encoding.PEM
    (folder / f"{name}.pem").write_bytes(builder.sign(signing_key, hashes.SHA256()).public_bytes(pem))
    (folder / f"{name}.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    (folder / f"{name}.key").chmod(0o600)
    return subject, key


@pytest.fixture(scope="module")
def certificates():
    """The server's certificate names 127.0.0.1 and db.test, but not localhost or other.test."""
    with tempfile.TemporaryDirectory() as name, pytest.MonkeyPatch.context() as patch:
        # These tests change a server's settings, so they start their own.
        patch.delenv("TEST_POSTGRES_URL", raising=False)
        patch.delenv("TEST_MYSQL_URL", raising=False)
        folder = Path(name)
        certify(folder, "stranger")
        certify(folder, "server", "127.0.0.1", certify(folder, "ca"))
        yield folder


@pytest.fixture(autouse=True)
def names_of_other_machines(monkeypatch, tmp_path):
    """Names that end in .test lead to loopback, and no name is looked up."""
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **more: resolve("127.0.0.1", *rest, **more))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture(scope="module")
def mysql(certificates):
    import pymysql

    with mysql_server() as url:
        port = int(url.rstrip("/").rpartition(":")[2])
        with pymysql.connect(host="127.0.0.1", port=port, user="root") as admin, admin.cursor() as cursor:
            for setting, file in (("ca", "ca.pem"), ("cert", "server.pem"), ("key", "server.key")):
                cursor.execute(f"SET GLOBAL ssl_{setting} = %s", [str(certificates / file)])
            cursor.execute("ALTER INSTANCE RELOAD TLS")
            cursor.execute("SET GLOBAL require_secure_transport = ON")
            cursor.execute("CREATE DATABASE shop")
        yield f"{url}shop"


@pytest.fixture(scope="module")
def postgres(certificates):
    with postgres_server() as url:
        yield url


def refusals(url):
    """The message of each kind of connection, or an empty text where it is made."""
    attempts = [
        lambda: table_keys(SourceSettings(url=url)),
        lambda: open_warehouse("w", url, Limits()).list_tables("shop"),
    ]
    if url.startswith("postgres"):
        attempts.append(lambda: open_catalog(url))
    for attempt in attempts:
        try:
            attempt()
            yield ""
        except NorthstarError as error:
            yield str(error)


def accepted(url):
    """Whether every kind of connection is made. They must agree."""
    [outcome] = {not message for message in refusals(url)}
    return outcome


def assert_refused(url, *advice):
    for message in refusals(url):
        assert all(words in message for words in advice), message


def assert_verified_elsewhere(url, certificates, monkeypatch, authority, unverified):
    elsewhere = url.replace("127.0.0.1", "db.test")
    assert_refused(elsewhere, "no trusted authority", f"{authority}=/path/ca.pem", unverified)
    assert accepted(f"{elsewhere}?{authority}={certificates}/ca.pem")
    assert accepted(f"{elsewhere}?{unverified}")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates / "ca.pem"))
    assert accepted(elsewhere)
    assert_refused(url.replace("127.0.0.1", "other.test"), "for another host", unverified)


def open_catalog(url):
    database = Database.at(url)
    with database.connect() as connection, closing(connection):
        connection.invalidate()


@pytest.mark.parametrize(
    ("host", "options", "connects"),
    [
        ("127.0.0.1", "", True),
        ("127.0.0.1", "ssl_disabled=true", False),
        ("127.0.0.1", "ssl_ca={}/ca.pem", True),
        ("127.0.0.1", "ssl_ca={}/stranger.pem", False),
        ("127.0.0.1", "ssl_ca={}/stranger.pem&ssl_mode=required", True),
        ("127.0.0.1", "ssl_verify_cert=true", False),
        ("localhost", "ssl_ca={}/ca.pem", False),
        ("localhost", "ssl_ca={}/ca.pem&ssl_mode=verify_ca", True),
        ("localhost", "ssl_ca={}/ca.pem&ssl_verify_identity=false", True),
        ("localhost", "ssl_ca={}/stranger.pem&ssl_verify_identity=false", False),
    ],
)
def test_mysql(mysql, certificates, host, options, connects):
    assert accepted(f"{mysql.replace('127.0.0.1', host)}?{options.format(certificates)}") is connects


def test_mysql_on_another_machine_is_verified(mysql, certificates, monkeypatch):
    assert_verified_elsewhere(mysql, certificates, monkeypatch, "ssl_ca", "ssl_mode=required")


def test_clickhouse_on_another_machine_gets_no_password_over_plain_http():
    requests = []

    class Plain(BaseHTTPRequestHandler):
        def handle(self):
            requests.append(self.request.recv(65536))
            self.wfile.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    with HTTPServer(("127.0.0.1", 0), Plain) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        warehouse = open_warehouse("w", f"clickhouse://ana:sesame@db.test:{server.server_port}", Limits())
        with pytest.raises(NorthstarError, match=r"offers no TLS.*secure=false"):
            warehouse.list_tables("shop")
        server.shutdown()
    assert requests
    assert not any(b"Authorization" in request for request in requests)


def test_clickhouse_with_no_port_for_tls_names_the_way_to_go_without(monkeypatch):
    def refuse(*_, **__):
        raise ConnectionRefusedError

    monkeypatch.setattr("urllib3.util.connection.create_connection", refuse)
    with pytest.raises(NorthstarError, match="secure=false"):
        open_warehouse("w", "clickhouse://ana:sesame@db.test", Limits()).list_tables("shop")


def test_postgres(postgres, certificates, monkeypatch):
    trusting = f"{postgres}?sslrootcert={certificates}/ca.pem"
    assert accepted(postgres)
    assert not accepted(trusting), "a server without TLS"
    elsewhere = postgres.replace("127.0.0.1", "db.test")
    assert_refused(elsewhere, "offers no TLS", "sslmode=disable")
    assert accepted(f"{elsewhere}?sslmode=disable")

    with connect_postgres(postgres) as admin:
        [(data,)] = admin.execute("SHOW data_directory")
        for source, name in (("server.pem", "server.crt"), ("server.key", "server.key")):
            shutil.chown(shutil.copy(certificates / source, Path(data, name)), Path(data).stat().st_uid)
        admin.execute("ALTER SYSTEM SET ssl = on")
        admin.execute("SELECT pg_reload_conf()")
        while admin.execute("SHOW ssl").fetchone() != ("on",):
            admin.execute("SELECT pg_sleep(0.02)")

    assert accepted(trusting)
    assert not accepted(f"{postgres}?sslrootcert={certificates}/stranger.pem")
    by_another_name = trusting.replace("127.0.0.1", "localhost") + "&hostaddr=127.0.0.1"
    assert not accepted(by_another_name)
    assert accepted(f"{by_another_name}&sslmode=verify-ca")
    assert_verified_elsewhere(postgres, certificates, monkeypatch, "sslrootcert", "sslmode=require")
