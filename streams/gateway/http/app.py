"""Runs a web server that serves the overlay's files and checks each route's permission."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Final

from aiohttp import web
from aiohttp.typedefs import Handler

from touchline.operators.errors import InputError, TouchlineError
from touchline.streams.gateway.http.auth import Access, Permission

OVERLAY_DIRECTORY: Final = Path(__file__).parents[1] / "overlay"
RoutesByPermission = Mapping[Permission, Sequence[web.AbstractRouteDef]]
_RESPONSE_HEADERS: Final = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": "frame-ancestors 'self'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@asynccontextmanager
async def serve_app(routes: RoutesByPermission, port: int, access: Access) -> AsyncIterator[str]:
    """Serve `routes` on `port`, and yield the server's URL. Port 0 selects a free port."""
    runner = web.AppRunner(_create_app(routes, access), access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, access.host, port).start()
        except OSError as error:
            raise TouchlineError(
                f"cannot serve on {access.host} port {port}: {error.strerror}"
            ) from error
        host = f"[{access.host}]" if ":" in access.host else access.host
        yield f"http://{host}:{runner.addresses[0][1]}/"
    finally:
        await runner.cleanup()


def _create_app(routes: RoutesByPermission, access: Access) -> web.Application:
    permissions: dict[web.AbstractRoute, Permission] = {}

    @web.middleware
    async def handle_request(request: web.Request, handler: Handler) -> web.StreamResponse:
        access.authorize(request, permissions.get(request.match_info.route, "none"))
        try:
            response = await handler(request)
        except TouchlineError as error:
            status = 400 if isinstance(error, InputError) else 409
            response = web.Response(status=status, text=str(error))
        response.headers.update(_RESPONSE_HEADERS)
        return response

    app = web.Application(middlewares=[handle_request])
    for permission, definitions in routes.items():
        # The result of add_routes omits the HEAD route that accompanies each GET route.
        previous_routes = set(app.router.routes())
        app.add_routes(definitions)
        permissions |= dict.fromkeys(set(app.router.routes()) - previous_routes, permission)
    app.add_routes([web.static("/overlay", OVERLAY_DIRECTORY)])
    return app
