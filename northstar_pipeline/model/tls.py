"""Which servers must prove who they are, and what to say when one does not."""

from ipaddress import ip_address

# By a URL's scheme: the options that name an authority, that skip the check, and that turn TLS off.
_OPTIONS = {
    "postgresql": ("sslrootcert=/path/ca.pem", "sslmode=require", "sslmode=disable"),
    "mysql": ("ssl_ca=/path/ca.pem", "ssl_mode=required", "ssl_mode=disabled"),
    "clickhouse": ("ca_cert=/path/ca.pem", "verify=false", "secure=false"),
}
# No driver gives these faults a code of their own.
_NO_TLS = ("does not support SSL", "server doesn't support it", "WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE")
_ANOTHER_NAME = ("does not match host name", "Hostname mismatch", "IP address mismatch")
_UNTRUSTED = ("certificate verify failed",)


def is_local(host: str | None) -> bool:
    """Return whether a connection to `host` stays on this machine: through a socket, or over loopback."""
    if not host or host.startswith(("/", "@")) or host.lower() == "localhost":
        return True
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return False


def tls_advice(scheme: str, error: BaseException) -> str | None:
    """Return the cause and the next step if a connection failed for want of verified TLS, and otherwise None."""
    options, reason = _OPTIONS.get("postgresql" if scheme == "postgres" else scheme), str(error)
    if options is None:
        return None
    authority, unverified, off = options
    if any(sign in reason for sign in _NO_TLS):
        return (
            "The server offers no TLS, so the password and the data would travel unencrypted. "
            f"Turn TLS on in the server, or on a network that you trust add the option {off} to the URL."
        )
    anyway = f"To encrypt without checking who answers, add {unverified} instead."
    if any(sign in reason for sign in _ANOTHER_NAME):
        return f"The server's certificate is for another host. Use a name that it lists in the URL. {anyway}"
    if any(sign in reason for sign in _UNTRUSTED):
        return (
            "The server's certificate has expired, or no trusted authority signed it. "
            f"Get its authority's certificate from whoever runs it, and add the option {authority} to the URL. {anyway}"
        )
    return None
