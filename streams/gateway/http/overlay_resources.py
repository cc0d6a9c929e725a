"""Generates resources.js, through which the overlay's scripts get constants, styles and fonts."""

import base64
import json
from functools import cache
from importlib.resources import files
from typing import Final

from aiohttp import web

from touchline.operators.space.passing_lanes import DIRECTION_COUNT, SPEEDS_MPS
from touchline.streams.gateway.http.app import OVERLAY_DIRECTORY
from touchline.streams.gateway.render.view_model import STRIP_SPAN_S
from touchline.streams.gateway.state.control_state import GRAPHICS
from touchline.streams.gateway.state.match_store import SILENCE_TIMEOUT_MS

FONT_DIRECTORY: Final = files("font_source_sans_pro") / "files"
_FONT_FILES_BY_WEIGHT: Final = {400: "SourceSansPro-Regular.otf", 700: "SourceSansPro-Bold.otf"}


async def get_resources_module(request: web.Request) -> web.Response:
    return web.Response(text=generate_resources_module(), content_type="text/javascript")


@cache
def generate_resources_module() -> str:
    exports = {
        "GRAPHICS": GRAPHICS,
        "LANE_DIRECTION_COUNT": DIRECTION_COUNT,
        "LANE_SPEED_MPS": SPEEDS_MPS[1],  # Graphics draw the lanes of the medium ball speed.
        "SILENCE_TIMEOUT_MS": SILENCE_TIMEOUT_MS,
        "STRIP_SPAN_S": STRIP_SPAN_S,
        "STYLE": (OVERLAY_DIRECTORY / "graphics" / "style.css").read_text("utf-8"),
        "FONTS": {
            weight: base64.b64encode((FONT_DIRECTORY / name).read_bytes()).decode()
            for weight, name in _FONT_FILES_BY_WEIGHT.items()
        },
    }
    return "".join(
        f"export const {name} = {json.dumps(value)};\n" for name, value in exports.items()
    )
