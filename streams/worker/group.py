"""Agrees the session timeout and the engine settings with a worker's consumer group."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Final
from urllib.parse import parse_qsl, urlencode, urlsplit

import msgspec
from aiokafka import errors
from aiokafka.client import AIOKafkaClient, CoordinationType
from aiokafka.coordinator.protocol import ConsumerProtocol
from aiokafka.protocol.admin import DescribeGroupsRequest
from aiokafka.protocol.group import JoinGroupRequest

from touchline.operators.errors import TouchlineError
from touchline.operators.settings import Settings
from touchline.streams.kafka.admin import NoBrokerError
from touchline.streams.kafka.topic_watcher import connect_client
from touchline.streams.kafka.topics import KafkaConfig
from touchline.streams.worker.health import Health

# The session timeout is most of a fail-over. These are the limits of a broker's default range.
DEFAULT_SESSION_TIMEOUT_MS: Final = 6000
MAX_SESSION_TIMEOUT_MS: Final = 1_800_000
_SEARCH_STEP_MS: Final = 1000
_POLL_INTERVAL_S: Final = 0.25
_EXPIRY_MARGIN_S: Final = 1.0
_SCHEME: Final = "touchline"
_START_TIME: Final = "start_ns"


class Membership:
    """A worker's settings and start time, which it states in the URL of its Faust metadata.

    Faust sends that URL with every join, and the leader sends all URLs to every member. Workers
    of release 0.1.0 pass the URLs on, and state no settings in their own.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._options = {
            "cell": str(float(settings.cell_m)),
            "motion-model": str(settings.motion_model),
        }
        self._start_ns = 0  # It is set when the worker is first allowed to join.

    @property
    def url(self) -> str:
        return f"{_SCHEME}://worker/?{urlencode({**self._options, _START_TIME: self._start_ns})}"

    async def prepare_join(self, cluster: KafkaConfig, health: Health) -> int:
        """Return the session timeout in ms. Raise if running members have other settings."""
        async with connect_client(cluster) as client:
            while True:
                try:
                    return await self._query_group(client, cluster.prefix, health)
                except errors.GroupAuthorizationFailedError as error:
                    raise TouchlineError(f"this worker cannot join its group: {error}") from error
                except errors.GroupCoordinatorNotAvailableError:
                    await asyncio.sleep(_POLL_INTERVAL_S)  # A new cluster has none at first.
                except errors.KafkaError as error:
                    if not error.retriable:
                        raise
                    raise NoBrokerError(f"the group coordinator is not ready: {error}") from error

    def check_members(self, urls: Iterable[str]) -> None:
        """Raise if a member that started earlier has other settings.

        Workers that start together all pass `prepare_join`. They then receive the same `urls`,
        so exactly those that differ from the earliest one leave.
        """
        earliest = min(
            (url for url in {self.url, *urls} if _parse_url(url)),
            key=lambda url: (int(_parse_url(url)[_START_TIME]), url),
        )
        if error := self._find_conflict([earliest]):
            raise error

    async def _query_group(self, client: AIOKafkaClient, group_id: str, health: Health) -> int:
        coordinator = await client.coordinator_lookup(CoordinationType.GROUP, group_id)
        timeout_ms = await _find_session_timeout_ms(client, coordinator, group_id)
        # A killed worker remains a member until its session expires.
        deadline = time.monotonic() + timeout_ms / 1000 + _EXPIRY_MARGIN_S
        while not self._start_ns:
            urls = await _fetch_member_urls(client, coordinator, group_id)
            is_expired = time.monotonic() > deadline
            conflict = self._find_conflict(urls or ())
            if conflict and is_expired:
                raise conflict
            if not conflict and (urls is not None or is_expired):
                self._start_ns = time.time_ns()
            else:
                health.record_progress()
                await asyncio.sleep(_POLL_INTERVAL_S)
        return timeout_ms

    def _find_conflict(self, urls: Iterable[str]) -> TouchlineError | None:
        for member_options in map(_parse_url, urls):
            names = [
                name
                for name, value in self._options.items()
                if member_options.get(name, value) != value
            ]
            if names:
                requested, running = (
                    " ".join(f"--{name} {options[name]}" for name in names)
                    for options in (self._options, member_options)
                )
                return TouchlineError(
                    f"this worker has {requested}, but the running workers have {running}: use the "
                    "same values, or stop all workers before changing them"
                )
        return None


def _parse_url(url: str) -> dict[str, str]:
    parts = urlsplit(url)
    return dict(parse_qsl(parts.query)) if parts.scheme == _SCHEME else {}


async def _fetch_member_urls(
    client: AIOKafkaClient, coordinator: int, group_id: str
) -> list[str] | None:
    """Return None during a rebalance, when the coordinator does not report members' metadata."""
    response = await client.send(coordinator, DescribeGroupsRequest([group_id]))
    error_code, _, state, _, _, members, *_ = response.groups[0]
    error = errors.for_code(error_code)
    if error is not errors.NoError:
        raise error(group_id)
    if members and state != "Stable":
        return None
    urls = []
    for _, _, _, metadata, _ in members:
        with suppress(ValueError, KeyError, msgspec.DecodeError):  # The member is not a worker.
            user_data = ConsumerProtocol.METADATA.decode(metadata).user_data
            urls.append(msgspec.json.decode(user_data or b"")["url"])
    return urls


async def _find_session_timeout_ms(client: AIOKafkaClient, coordinator: int, group_id: str) -> int:
    """Return the lowest timeout from 6 s that the coordinator accepts.

    Reading `group.min.session.timeout.ms` needs an ACL on the cluster, so this sends joins with an
    unknown member ID. The coordinator checks the timeout first, and refuses without a rebalance.
    """

    async def is_accepted(timeout_ms: int) -> bool:
        request = JoinGroupRequest(
            group_id, timeout_ms, timeout_ms, "probe", None, "consumer", [("faust", b"")]
        )
        error = errors.for_code((await client.send(coordinator, request)).error_code)
        if error not in (errors.UnknownMemberIdError, errors.InvalidSessionTimeoutError):
            raise error(group_id)
        return error is errors.UnknownMemberIdError

    # The steps are small, because the broker also refuses timeouts above its maximum.
    refused_ms = DEFAULT_SESSION_TIMEOUT_MS - 1
    accepted_ms = DEFAULT_SESSION_TIMEOUT_MS
    while not await is_accepted(accepted_ms):
        refused_ms = accepted_ms
        accepted_ms += _SEARCH_STEP_MS
        if accepted_ms > MAX_SESSION_TIMEOUT_MS:
            raise TouchlineError(
                f"the broker accepts no session timeout from {DEFAULT_SESSION_TIMEOUT_MS} to "
                f"{MAX_SESSION_TIMEOUT_MS} ms: check its group.min.session.timeout.ms and "
                "group.max.session.timeout.ms"
            )
    while accepted_ms - refused_ms > 1:
        middle_ms = (refused_ms + accepted_ms) // 2
        if await is_accepted(middle_ms):
            accepted_ms = middle_ms
        else:
            refused_ms = middle_ms
    return accepted_ms
