"""Handles the operator's requests. One that acts on a match responds with its control state."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Final, cast

import msgspec
from aiohttp import web
from msgspec.structs import replace

from touchline.operators.errors import InputError
from touchline.operators.match import Text
from touchline.streams.gateway.dispatcher import Dispatcher
from touchline.streams.gateway.http.auth import Access
from touchline.streams.gateway.http.request_utils import (
    create_json_response,
    require_match,
    resolve_match_id,
)
from touchline.streams.gateway.render.output_state import OutputState, clear_graphic
from touchline.streams.gateway.render.translations import PHRASES
from touchline.streams.gateway.render.view_model import OverlayViewModel
from touchline.streams.gateway.state.control_state import (
    GRAPHICS,
    ControlState,
    Graphic,
    OverlaySettings,
)

_GRAPHIC_PATTERN: Final = "|".join(GRAPHICS)


def build_control_routes(dispatcher: Dispatcher, access: Access) -> list[web.RouteDef]:
    api = _ControlApi(dispatcher, access)
    return [
        web.get("/api/status", api.get_status),
        web.get("/api/desk", api.get_control_state),
        web.patch("/api/setup", api.update_settings),
        web.put("/api/words", api.replace_translations),
        web.post("/api/choose/{match:.+}", api.select_match),
        web.post(f"/api/take/{{graphic:{_GRAPHIC_PATTERN}}}", api.take_graphic),
        web.post(f"/api/clear/{{graphic:{_GRAPHIC_PATTERN}}}", api.clear_graphics),
        web.post("/api/clear", api.clear_graphics),
        web.post("/api/freeze", partial(api.apply_action, OutputState.freeze_frame)),
        web.post("/api/replay", partial(api.apply_action, OutputState.start_replay)),
        web.post("/api/live", partial(api.apply_action, OutputState.resume_live)),
    ]


class _ControlApi:
    def __init__(self, dispatcher: Dispatcher, access: Access) -> None:
        self._dispatcher = dispatcher
        self._state_store = dispatcher.state_store
        self._access = access

    async def get_status(self, request: web.Request) -> web.Response:
        """Return the status of the gateway itself, which needs no match."""
        return create_json_response({"save_error": self._state_store.save_error})

    async def get_control_state(self, request: web.Request) -> web.Response:
        output = self._dispatcher.build_output_state(require_match(self._dispatcher, request))
        translations = self._state_store.state.translations
        return create_json_response(
            {
                "match_id": output.match.id,
                "setup": output.control.setup,
                "on_air": output.control.on_air,
                "mode": output.output_frame.mode if output.output_frame else None,
                "card": output.card_pass.key if output.card_pass else None,
                "queue": OverlayViewModel(output, translations).build_card_queue(),
                "words": {phrase: translations.get(phrase, "") for phrase in PHRASES},
                "view_token": self._access.view_token,
                "save_error": self._state_store.save_error,
            }
        )

    async def apply_action(
        self, action: Callable[[OutputState], ControlState], request: web.Request
    ) -> web.Response:
        match = require_match(self._dispatcher, request)
        control = action(self._dispatcher.build_output_state(match))
        self._dispatcher.set_control_state(match.id, control)
        return await self.get_control_state(request)

    async def take_graphic(self, request: web.Request) -> web.Response:
        graphic = cast(Graphic, request.match_info["graphic"])
        pass_key = request.query.get("key")
        return await self.apply_action(
            lambda output: output.take_graphic(graphic, pass_key), request
        )

    async def clear_graphics(self, request: web.Request) -> web.Response:
        """Clear graphics even without a broker, so that they do not return with the feed."""
        match_id = resolve_match_id(self._dispatcher, request)
        if match_id in self._state_store.state.control_states:
            control = self._state_store.get_control_state(match_id)
            graphic = request.match_info.get("graphic")
            self._dispatcher.set_control_state(match_id, clear_graphic(control, graphic))
            if not self._dispatcher.match_store.get_match(match_id):
                return web.Response(status=204)
        return await self.get_control_state(request)

    async def select_match(self, request: web.Request) -> web.Response:
        self._state_store.state.selected_match_id = require_match(self._dispatcher, request).id
        # Storing the unchanged control state saves the selection and moves the subscribers.
        return await self.apply_action(lambda output: output.control, request)

    async def update_settings(self, request: web.Request) -> web.Response:
        with _reject_invalid_body():
            changes = msgspec.json.decode(await request.read(), type=dict[str, Any])

        def apply_changes(output: OutputState) -> ControlState:
            fields = msgspec.to_builtins(output.control.setup) | changes
            with _reject_invalid_body():
                return replace(output.control, setup=msgspec.convert(fields, OverlaySettings))

        return await self.apply_action(apply_changes, request)

    async def replace_translations(self, request: web.Request) -> web.Response:
        with _reject_invalid_body():
            translations = msgspec.json.decode(await request.read(), type=dict[str, Text])
        if unknown_phrases := translations.keys() - PHRASES:
            raise InputError(f"no graphic shows the phrase {min(unknown_phrases)!a}")
        self._state_store.state.translations = {
            phrase: translation for phrase, translation in translations.items() if translation
        }
        self._state_store.save()
        self._dispatcher.refresh()
        return web.Response(status=204)


@contextmanager
def _reject_invalid_body() -> Iterator[None]:
    """Convert a decoding or validation error to `InputError`, which gives HTTP status 400."""
    try:
        yield
    except (msgspec.MsgspecError, RecursionError, UnicodeError) as error:
        raise InputError(str(error)) from error
