"""Converts the TLS and SASL settings to Faust's credentials."""

from typing import Any

import faust
from faust.auth import OAuthCredentials

from touchline.streams.kafka.security import Security


def build_credentials(security: Security) -> Any:
    if security.token_provider:
        return OAuthCredentials(oauth_cb=security.token_provider, ssl_context=security.context)
    if security.mechanism:
        return faust.SASLCredentials(
            username=security.user,
            password=security.password,
            ssl_context=security.context,
            mechanism=security.mechanism,
        )
    return security.context and faust.SSLCredentials(security.context)
