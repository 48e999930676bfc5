import random
import string

import pytest

from northstar_pipeline.model.database_url import DatabaseUrl, mysql_arguments, postgres_options
from northstar_pipeline.model.errors import SettingsError
from northstar_pipeline.model.secrets import expand, holds_plain_secret, redact


def parsed(url):
    return DatabaseUrl.parse(expand(url), "warehouse w")


def test_a_variable_arrives_as_it_is_in_a_password_and_in_an_option(monkeypatch):
    chance = random.Random(1)
    for _ in range(200):
        secret = "".join(chance.choices(string.punctuation + "+++ é2F", k=12))
        monkeypatch.setenv("SECRET", secret)
        url = parsed("snowflake://me:${SECRET}@account/db?role=a+b&private_key_file_pwd=${SECRET}&warehouse=w")
        assert url.password == secret
        assert url.options == {"role": "a+b", "private_key_file_pwd": secret, "warehouse": "w"}


@pytest.mark.parametrize("password", ["a/b+c=", "a#b?c", "a@b"])
def test_a_url_from_one_variable_may_hold_a_bare_password(password, monkeypatch):
    monkeypatch.setenv("URL", f"postgresql+psycopg://me:{password}@db:6543/shop?application_name=a@b")
    url = parsed("${URL}")
    assert (url.scheme, url.password, url.host, url.port, url.database) == ("postgresql", password, "db", 6543, "shop")


@pytest.mark.parametrize("option", ["private_key_file_pwd", "private_key", "sslpassword", "passcode"])
def test_a_keys_password_is_a_secret(option):
    start = f"snowflake://me@account/db?private_key_file=/keys/me.p8&{option}="
    assert holds_plain_secret(f"{start}opensesame")
    assert redact(f"{start}opensesame") == f"{start}***"
    assert not holds_plain_secret(start + "${KEY_PASSWORD}")


@pytest.fixture
def authorities(tmp_path, monkeypatch):
    """The system's store, in an account that has no settings for libpq."""
    for name in ("PGSSLMODE", "PGSSLROOTCERT", "PGHOST", "PGHOSTADDR", "PGSERVICE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "system.pem"))
    (tmp_path / "system.pem").touch()
    return str(tmp_path / "system.pem")


@pytest.mark.parametrize(
    ("address", "mode", "authority"),
    [
        ("db/shop", "verify-full", "system"),
        ("10.0.0.5/shop", "verify-full", "system"),
        ("localhost.example.test/shop", "verify-full", "system"),
        ("/shop?host=localhost,db", "verify-full", "system"),
        ("localhost/shop?hostaddr=10.0.0.5", "verify-full", "system"),
        ("/shop?service=live", "verify-full", "system"),
        ("db/shop?sslcert=me.pem", "verify-full", "system"),
        ("db/shop?sslrootcert=system", "verify-full", "system"),
        ("localhost/shop?sslrootcert=ca.pem", "verify-full", "ca.pem"),
        ("db/shop?sslrootcert=ca.pem&sslmode=require", "require", "ca.pem"),
        ("db/shop?sslmode=require", "require", None),
        ("db/shop?sslmode=disable", "disable", None),
        ("localhost/shop?sslcert=me.pem", "require", None),
        ("localhost/shop", None, None),
        ("[::1]/shop", None, None),
        ("/shop?host=/run/postgresql", None, None),
    ],
)
def test_postgres_verifies_a_server_on_another_machine(authorities, address, mode, authority):
    options = postgres_options(parsed(f"postgresql://{address}"))
    assert options.get("sslmode") == mode
    assert options.get("sslrootcert") == (authorities if authority == "system" else authority)


def test_postgres_follows_libpqs_own_settings(authorities, tmp_path, monkeypatch):
    (tmp_path / ".postgresql").mkdir()
    (tmp_path / ".postgresql/root.crt").touch()
    monkeypatch.setenv("PGHOST", "db")
    options = postgres_options(parsed("postgresql:///shop"))
    assert (options["sslmode"], options.get("sslrootcert")) == ("verify-full", None)
    monkeypatch.setenv("PGSSLMODE", "require")
    assert postgres_options(parsed("postgresql:///shop"))["sslmode"] == "require"


@pytest.mark.parametrize(
    ("address", "encrypts", "verifies"),
    [
        ("db/shop", True, True),
        ("db/shop?ssl_verify_cert=false", True, False),
        ("db/shop?ssl_mode=required", True, False),
        ("db/shop?ssl_mode=preferred", False, False),
        ("db/shop?ssl_disabled=true", False, False),
        ("db/shop?unix_socket=/run/mysql.sock", False, False),
        ("127.0.0.1/shop", False, False),
    ],
)
def test_mysql_verifies_a_server_on_another_machine(address, encrypts, verifies):
    context = mysql_arguments(parsed(f"mysql://{address}")).get("ssl")
    assert (context is not None, bool(context and context.check_hostname)) == (encrypts, verifies)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("ssl_ca=/no/such.pem", "cannot be read"),
        ("ssl_ca=ca.pem&ssl_mode=preferred", "would ignore"),
        ("ssl-mode=strict", "no ssl_mode strict"),
    ],
)
def test_mistakes_in_mysqls_tls_options_are_named(options, complaint):
    with pytest.raises(SettingsError, match=complaint):
        mysql_arguments(parsed(f"mysql://db/shop?{options}"))
