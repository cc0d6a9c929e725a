"""Resolves the match of a request and builds JSON responses, for all HTTP handlers."""

from aiohttp import web

from touchline.streams.gateway.dispatcher import Dispatcher
from touchline.streams.gateway.serialization import encode_json
from touchline.streams.gateway.state.match_store import LiveMatch


def resolve_match_id(dispatcher: Dispatcher, request: web.Request) -> str | None:
    """Return the match id in the path or the query of `request`, or else the default match id."""
    return (
        request.match_info.get("match")
        or request.query.get("match")
        or dispatcher.resolve_default_match_id()
    )


def require_match(dispatcher: Dispatcher, request: web.Request) -> LiveMatch:
    """Return the match that `request` refers to, or raise an HTTP 404 error."""
    match_id = resolve_match_id(dispatcher, request)
    if match := dispatcher.match_store.get_match(match_id):
        return match
    raise web.HTTPNotFound(text=f"no match {match_id!a}" if match_id else "no match is chosen")


def create_json_response(content: object) -> web.Response:
    """Return `content` as JSON. It may contain structs and NumPy arrays, and NaN becomes null."""
    return web.Response(body=encode_json(content), content_type="application/json")
