"""Token providers for SASL OAUTHBEARER. aiokafka calls one for every connection that it opens."""

import asyncio
import logging
import ssl
import threading
from base64 import b64encode
from collections.abc import Callable
from http import HTTPStatus
from http.client import HTTPException
from time import monotonic
from typing import Annotated, Any, ClassVar, Final
from urllib.error import HTTPError
from urllib.parse import quote_plus, urlencode, urlsplit
from urllib.request import Request, urlopen
from weakref import WeakSet

import aiokafka.conn
import msgspec
from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import KafkaError, SaslAuthenticationFailed

REFRESH_FRACTION: Final = 0.8  # A token is replaced after this fraction of its lifetime.
RETRY_INTERVAL_S: Final = 1.0
_REQUEST_TIMEOUT_S: Final = 5.0

logger = logging.getLogger(__name__)


class TokenError(KafkaError):  # type: ignore[misc]
    """No token is available. Any type but `KafkaError` would end aiokafka's background tasks."""

    def __init__(self, message: str, retriable: bool = False) -> None:
        super().__init__(message)
        self.retriable = retriable

    def __str__(self) -> str:
        return str(self.args[0])


class _CheckedAuthenticator(aiokafka.conn.OAuthAuthenticator):  # type: ignore[misc]
    """Fails the connection if the broker refuses the token, so that the client reconnects.

    aiokafka ignores the error challenge (RFC 7628, 3.2.2) and uses the connection regardless.
    """

    _accepted_providers: ClassVar[WeakSet[AbstractTokenProvider]] = WeakSet()

    async def step(self, payload: bytes | None) -> Any:
        provider = self._sasl_oauth_token_provider
        if payload:
            # A refusal of the first token is not logged, since the caller reports it and exits.
            if provider in self._accepted_providers:
                self._accepted_providers.discard(provider)
                logger.warning("the broker refuses the OAuth token: reconnecting until it is valid")
            raise SaslAuthenticationFailed
        if payload is not None:
            self._accepted_providers.add(provider)
        return await super().step(payload)


# aiokafka has no option for this, and Faust constructs its own clients.
aiokafka.conn.OAuthAuthenticator = _CheckedAuthenticator


class StoredTokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    """Reads the token for every connection, so that another process can rotate its file."""

    def __init__(self, read_token: Callable[[], str]) -> None:
        self._read_token = read_token

    async def token(self) -> str:
        try:
            token = self._read_token().strip()
        except (OSError, UnicodeError) as error:
            raise TokenError(f"cannot read TOUCHLINE_KAFKA_TOKEN_FILE: {error}") from error
        if not token:
            raise TokenError("the token in TOUCHLINE_KAFKA_TOKEN or its _FILE is empty")
        return token


class _TokenResponse(msgspec.Struct):
    access_token: Annotated[str, msgspec.Meta(min_length=1)]
    expires_in: float = 60.0  # RFC 6749 makes this field optional.


class ClientCredentialsProvider(AbstractTokenProvider):  # type: ignore[misc]
    """Requests tokens with the client credentials grant (RFC 6749, 4.4) and caches them."""

    def __init__(
        self,
        token_url: str,
        client_id: str,
        client_secret: str,
        scope: str,
        context: ssl.SSLContext,
    ) -> None:
        self._token_url = token_url
        self._client_id = client_id
        self._client_secret = client_secret
        self._scope = scope
        self._context = context
        # Faust's consumer has its own thread and event loop, so an asyncio lock would not work.
        self._lock = threading.Lock()
        self._token = ""
        self._refresh_time_s = float("-inf")
        self._expiry_time_s = float("-inf")
        self._last_error = TokenError("the token endpoint returned a token that has expired")

    async def token(self) -> str:
        return await asyncio.to_thread(self._get_token)

    def _get_token(self) -> str:
        with self._lock:
            if monotonic() >= self._refresh_time_s:
                self._refresh_token()
            if monotonic() >= self._expiry_time_s:
                raise TokenError(str(self._last_error), self._last_error.retriable)
            return self._token

    def _refresh_token(self) -> None:
        """After a failure, the cached token stays in use until it expires."""
        request_time_s = monotonic()
        try:
            response = self._request_token()
        except TokenError as error:
            # aiokafka reconnects silently. Before the first token, the caller reports the error.
            if self._token:
                logger.warning("cannot refresh the OAuth token: %s", error)
            self._last_error = error
            self._refresh_time_s = monotonic() + RETRY_INTERVAL_S
        else:
            self._token = response.access_token
            self._refresh_time_s = request_time_s + REFRESH_FRACTION * response.expires_in
            self._expiry_time_s = request_time_s + response.expires_in

    def _request_token(self) -> _TokenResponse:
        """Error messages omit the response body and the URL's query, which may hold secrets."""
        endpoint = f"the token endpoint at {urlsplit(self._token_url).hostname}"
        try:
            with urlopen(
                self._build_request(), timeout=_REQUEST_TIMEOUT_S, context=self._context
            ) as response:
                return msgspec.json.decode(response.read(), type=_TokenResponse, strict=False)
        except HTTPError as error:
            error.close()
            raise TokenError(
                f"{endpoint} returned HTTP {error.code} for client {self._client_id!r}",
                retriable=error.code >= HTTPStatus.INTERNAL_SERVER_ERROR
                or error.code == HTTPStatus.TOO_MANY_REQUESTS,
            ) from None
        except msgspec.DecodeError:
            raise TokenError(f"{endpoint} did not return JSON with an access_token") from None
        except (OSError, HTTPException) as error:
            cause = getattr(error, "reason", error)
            if isinstance(cause, ssl.SSLCertVerificationError):
                raise TokenError(
                    f"the certificate of {endpoint} is not trusted ({cause.verify_message})"
                ) from None
            detail = getattr(cause, "strerror", None) or type(cause).__name__
            raise TokenError(f"cannot reach {endpoint}: {detail}", retriable=True) from None

    def _build_request(self) -> Request:
        form = {"grant_type": "client_credentials"}
        if self._scope:
            form["scope"] = self._scope
        request = Request(self._token_url, urlencode(form).encode())
        credentials = f"{quote_plus(self._client_id)}:{quote_plus(self._client_secret)}"
        # An ordinary header would follow a redirect to another host.
        request.add_unredirected_header(
            "Authorization", f"Basic {b64encode(credentials.encode()).decode()}"
        )
        return request
