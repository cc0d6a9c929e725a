"""Reads the TLS and SASL settings for the brokers from the environment."""

import os
import re
import ssl
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Final, Self

from touchline.operators.errors import InputError
from touchline.streams.environment import build_secret_reader, read_secret

if TYPE_CHECKING:
    from aiokafka.abc import AbstractTokenProvider

PASSWORD_MECHANISMS: Final = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
HOST_PATTERN: Final = r"(?:[\w.-]+|\[[\da-fA-F:]+\])"
_BOOLEANS: Final = {"on": True, "true": True, "1": True, "off": False, "false": False, "0": False}


@dataclass(frozen=True)
class Security:
    tls: bool = False
    ca_file: str = ""  # The three files are in PEM format.
    certificate_file: str = ""
    key_file: str = ""
    mechanism: str = ""
    user: str = ""
    password: str = field(default="", repr=False)
    token_provider: AbstractTokenProvider | None = None

    @classmethod
    def from_environment(cls) -> Self:
        """A password or a token travels over TLS unless TOUCHLINE_KAFKA_TLS is off."""
        tls = _get_variable("TLS")
        ca_file, certificate_file, key_file = map(_get_variable, ("CA", "CERT", "KEY"))
        mechanism = _get_variable("SASL").upper()
        user = _get_variable("USER")
        password = read_secret("KAFKA_PASSWORD")
        if tls and tls.lower() not in _BOOLEANS:
            raise InputError(f"TOUCHLINE_KAFKA_TLS is on or off, not {tls!r}")
        is_tls = _BOOLEANS.get(tls.lower(), any((mechanism, ca_file, certificate_file, key_file)))
        token_provider = _build_token_provider(ca_file, is_tls)
        if mechanism == "OAUTHBEARER":
            if not token_provider:
                raise InputError(
                    "SASL OAUTHBEARER needs TOUCHLINE_KAFKA_TOKEN, TOUCHLINE_KAFKA_TOKEN_FILE or "
                    "TOUCHLINE_KAFKA_OAUTH_TOKEN_URL"
                )
        elif token_provider:
            raise InputError("an OAuth token needs TOUCHLINE_KAFKA_SASL=OAUTHBEARER")
        elif (mechanism or user or password) and not (
            mechanism in PASSWORD_MECHANISMS and user and password
        ):
            raise InputError(
                "SASL needs TOUCHLINE_KAFKA_USER, TOUCHLINE_KAFKA_PASSWORD and "
                f"TOUCHLINE_KAFKA_SASL, which is one of {', '.join(PASSWORD_MECHANISMS)}; "
                "or TOUCHLINE_KAFKA_SASL=OAUTHBEARER and a token"
            )
        return cls(
            is_tls, ca_file, certificate_file, key_file, mechanism, user, password, token_provider
        )

    @cached_property
    def context(self) -> ssl.SSLContext | None:
        if not self.tls:
            return None
        try:
            context = _create_tls_context(self.ca_file)
            if self.certificate_file:
                context.load_cert_chain(
                    self.certificate_file, self.key_file or None, read_secret("KAFKA_KEY_PASSWORD")
                )
        except OSError as error:
            files = ", ".join(filter(None, (self.ca_file, self.certificate_file, self.key_file)))
            raise InputError(f"cannot use the TLS files {files}: {error}") from error
        return context

    @property
    def options(self) -> dict[str, Any]:
        """These are keyword arguments for any of aiokafka's clients."""
        transport = "SSL" if self.tls else "PLAINTEXT"
        return {
            "security_protocol": f"SASL_{transport}" if self.mechanism else transport,
            "ssl_context": self.context,
            "sasl_mechanism": self.mechanism or "PLAIN",
            "sasl_plain_username": self.user,
            "sasl_plain_password": self.password,
            "sasl_oauth_token_provider": self.token_provider,
        }


def _get_variable(name: str) -> str:
    return os.environ.get(f"TOUCHLINE_KAFKA_{name}", "")


def _create_tls_context(ca_file: str = "") -> ssl.SSLContext:
    """Return a context that verifies the chain and the host name, as Kafka's Java client does."""
    context = ssl.create_default_context(cafile=ca_file or None)
    # Strict mode requires extensions, such as keyUsage, that `openssl req -x509` does not add.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def _build_token_provider(ca_file: str, is_tls: bool) -> AbstractTokenProvider | None:
    """Return the provider that the environment configures, or None if it configures none."""
    token_url = _get_variable("OAUTH_TOKEN_URL")
    client_id = _get_variable("OAUTH_CLIENT_ID")
    scope = _get_variable("OAUTH_SCOPE")
    client_secret = read_secret("KAFKA_OAUTH_CLIENT_SECRET")
    has_client = any((token_url, client_id, client_secret, scope))
    has_token = bool(_get_variable("TOKEN") or _get_variable("TOKEN_FILE"))
    if not (has_client or has_token):
        return None
    # Commands without a broker import this module, and should not have to load aiokafka.
    from touchline.streams.kafka.oauth import ClientCredentialsProvider, StoredTokenProvider

    if has_token:
        if has_client:
            raise InputError(
                "set either TOUCHLINE_KAFKA_TOKEN or TOUCHLINE_KAFKA_OAUTH_*, not both"
            )
        return StoredTokenProvider(build_secret_reader("KAFKA_TOKEN"))
    if not (token_url and client_id and client_secret):
        raise InputError(
            "the client credentials flow needs TOUCHLINE_KAFKA_OAUTH_TOKEN_URL, "
            "TOUCHLINE_KAFKA_OAUTH_CLIENT_ID and TOUCHLINE_KAFKA_OAUTH_CLIENT_SECRET"
        )
    scheme = "https" if is_tls else "https?"
    if not re.fullmatch(rf"{scheme}://{HOST_PATTERN}(:\d{{1,5}})?(/[!-~]*)?", token_url, re.ASCII):
        raise InputError(
            "TOUCHLINE_KAFKA_OAUTH_TOKEN_URL must be https://HOST[:PORT]/PATH; "
            "http is accepted only with TOUCHLINE_KAFKA_TLS=off"
        )
    # The identity provider may have a public certificate while the brokers have private ones.
    context = _create_tls_context()
    if ca_file:
        try:
            context.load_verify_locations(ca_file)
        except OSError as error:
            raise InputError(f"cannot use TOUCHLINE_KAFKA_CA={ca_file}: {error}") from error
    return ClientCredentialsProvider(token_url, client_id, client_secret, scope, context)
