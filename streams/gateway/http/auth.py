"""Decides which requests may view results, and which may control the graphics.

Any site that is open in the operator's browser can reach loopback, so Host and Origin are checked
there too. A playout package runs from a file or from its renderer's origin, so it carries a key,
which grants only the view permission.
"""

import hmac
import re
import socket
from dataclasses import dataclass, field
from typing import Final, Literal

from aiohttp import web

from touchline.operators.errors import InputError

LOOPBACK_HOSTS: Final = ("127.0.0.1", "localhost", "::1")
MIN_TOKEN_LENGTH: Final = 16
Permission = Literal["none", "view", "control"]


@dataclass(frozen=True)
class Access:
    """The address that the server binds, and the host names and credentials that it accepts."""

    host: str = LOOPBACK_HOSTS[0]
    allowed_hosts: tuple[str, ...] = ()  # Clients may also reach the server by these names.
    view_token: str = field(default="", repr=False)
    control_token: str = field(default="", repr=False)
    secret: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        tokens = {self.view_token, self.control_token}
        needs_tokens = self.host not in LOOPBACK_HOSTS or self.allowed_hosts or any(tokens)
        if needs_tokens and (len(tokens) < 2 or min(map(len, tokens)) < MIN_TOKEN_LENGTH):
            raise InputError(
                "to serve other machines, set TOUCHLINE_VIEW_TOKEN and TOUCHLINE_CONTROL_TOKEN to "
                f"two different secrets of at least {MIN_TOKEN_LENGTH} characters"
            )

    @property
    def package_key(self) -> str:
        """The credential in a playout package. Changing the view token revokes it."""
        return hmac.new(self.secret.encode(), self.view_token.encode(), "sha256").hexdigest()

    def authorize(self, request: web.Request, permission: Permission) -> None:
        """Raise an HTTP 401 or 403 error unless `request` has `permission`."""
        if not self.is_allowed_host(request.host):
            raise web.HTTPForbidden(
                text=f"Host {request.host!a} is not a name of this gateway: give it to --allow-host"
            )
        bearer_token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        token = bearer_token or request.query.get("token", "")
        if permission == "view" and self.secret and _is_same_token(token, self.package_key):
            return
        origin = request.headers.get("Origin")
        if origin is not None and not self._is_allowed_origin(origin, request.host):
            raise web.HTTPForbidden(
                text="this gateway answers only its own pages: give a proxy's name to --allow-host"
            )
        if permission == "none" or not self.control_token:
            return
        if _is_same_token(token, self.control_token):
            return
        if permission == "control" or not _is_same_token(token, self.view_token):
            raise web.HTTPUnauthorized(text=f"this request needs the {permission} token")

    def is_allowed_host(self, host: str) -> bool:
        """Guard against DNS rebinding, which can use any host name but not an IP address."""
        name = _parse_host_name(host)
        if name in self.allowed_hosts:
            return True
        if self.host in LOOPBACK_HOSTS:
            return name in LOOPBACK_HOSTS
        is_ip_address = re.fullmatch(r"[\d.]+|[\da-f]*:[\da-f:]+", name) is not None
        return is_ip_address or name in ("localhost", self.host, socket.gethostname().lower())

    def _is_allowed_origin(self, origin: str, host: str) -> bool:
        """A proxy may rewrite Host. `allowed_hosts` are trusted since they make tokens required."""
        origin_host = origin.partition("://")[2]
        return origin_host == host or _parse_host_name(origin_host) in self.allowed_hosts


def _parse_host_name(host: str) -> str:
    return re.sub(r":\d+$", "", host).strip("[]").lower()


def _is_same_token(actual: str, expected: str) -> bool:
    return hmac.compare_digest(actual.encode(errors="replace"), expected.encode())
