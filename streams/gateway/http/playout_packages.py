"""Builds self-contained CasparCG templates and OGraf packages of the graphics.

An OGraf package holds the overlay's ES modules as files. CasparCG opens a template from file://,
where a page may not import files, so a template holds the modules in an import map of data: URLs.
"""

import base64
import json
import posixpath
import re
from functools import cache
from importlib.metadata import version
from io import BytesIO
from typing import Final
from zipfile import ZipFile

from aiohttp import web

from touchline.operators.errors import InputError
from touchline.streams.gateway.http.app import OVERLAY_DIRECTORY
from touchline.streams.gateway.http.auth import Access
from touchline.streams.gateway.http.overlay_resources import (
    FONT_DIRECTORY,
    generate_resources_module,
)
from touchline.streams.gateway.state.control_state import GRAPHICS

_GATEWAY_URL_PATTERN: Final = re.compile(r"https?://(?P<host>[\w.:\[\]-]+)(/[^?#]*)?")
_OGRAF_FIELD_TITLES: Final = {
    "gateway": "The gateway's address",
    "match": "A match id; empty follows the control page",
    "token": "The view token, in place of this package's own key",
}


async def download_packages(access: Access, request: web.Request) -> web.Response:
    """Return a ZIP archive of every graphic for the playout tool that the path names."""
    source = {"gateway": _resolve_gateway_url(access, request), "token": access.package_key}
    # Escaping "<" prevents a URL from closing the script element that contains it.
    source_literal = json.dumps(source).replace("<", r"\u003c")
    is_casparcg = request.match_info["tool"] == "casparcg"
    build_files = _build_casparcg_files if is_casparcg else _build_ograf_files
    with ZipFile(content := BytesIO(), "w") as archive:
        for graphic in GRAPHICS:
            for path, text in build_files(graphic, source_literal).items():
                archive.writestr(path, text)
        archive.writestr("font-licence.txt", (FONT_DIRECTORY / "LICENSE.txt").read_bytes())
    return web.Response(body=content.getvalue(), content_type="application/zip")


def _resolve_gateway_url(access: Access, request: web.Request) -> str:
    """Return the URL by which the client reached the gateway.

    The control page sends it as `gateway`, since a proxy need not set any header. The host is
    checked because a package sends its key there.
    """
    scheme = _get_forwarded_value(request, "X-Forwarded-Proto", request.scheme)
    host = _get_forwarded_value(request, "X-Forwarded-Host", request.host)
    url = request.query.get("gateway") or f"{scheme}://{host}"
    parsed_url = _GATEWAY_URL_PATTERN.fullmatch(url)
    if not parsed_url or not access.is_allowed_host(parsed_url["host"]):
        raise InputError(
            "gateway must be an http or https URL of this machine or of an --allow-host name; "
            f"got {url!a}"
        )
    return url.rstrip("/")


def _get_forwarded_value(request: web.Request, header: str, default: str) -> str:
    """Return the first value of `header`, which is that of the proxy nearest to the client."""
    return request.headers.get(header, default).partition(",")[0].strip()


def _build_casparcg_files(graphic: str, source_literal: str) -> dict[str, str]:
    template = f"""<!doctype html>
<meta charset="utf-8">
<script type="importmap">{_build_import_map()}</script>
<body>
<script type="module">
import {{ registerTemplate }} from "touchline/casparcg.js";
registerTemplate("{graphic}", {source_literal});
</script>
"""
    return {f"touchline/{graphic}.html": template}


def _build_ograf_files(graphic: str, source_literal: str) -> dict[str, str]:
    properties = {
        name: {"type": "string", "title": title, "default": ""}
        for name, title in _OGRAF_FIELD_TITLES.items()
    }
    custom_actions = [{"id": "next", "name": "Show the newest pass"}] if graphic == "pass" else []
    manifest = {
        "$schema": "https://ograf.ebu.io/v1/specification/json-schemas/graphics/schema.json",
        "id": f"touchline.{graphic}",
        "version": version("touchline"),
        "name": f"Touchline {graphic}",
        "main": "graphic.mjs",
        "supportsRealTime": True,
        "supportsNonRealTime": False,
        "stepCount": 1,
        "schema": {"type": "object", "properties": properties},
        "customActions": custom_actions,
    }
    main_module = (
        'import { ografGraphic } from "./overlay/ograf.js";\n'
        f'export default ografGraphic("{graphic}", {source_literal});\n'
    )
    return {
        f"{graphic}/{graphic}.ograf.json": json.dumps(manifest, indent=2),
        f"{graphic}/graphic.mjs": main_module,
        **{f"{graphic}/overlay/{path}": text for path, text in _read_modules().items()},
    }


@cache
def _read_modules() -> dict[str, str]:
    """Return the source of each module of the graphics, by its path in the overlay directory."""
    paths = [*OVERLAY_DIRECTORY.glob("*.js"), *OVERLAY_DIRECTORY.glob("graphics/*.js")]
    return {"resources.js": generate_resources_module()} | {
        path.relative_to(OVERLAY_DIRECTORY).as_posix(): path.read_text("utf-8")
        for path in sorted(paths)
    }


@cache
def _build_import_map() -> str:
    """Return an import map from the bare specifier touchline/PATH to each module's data: URL."""
    modules = _read_modules()
    imports = {}
    for path, text in modules.items():
        # A data: URL is no base for a relative specifier, so each becomes a bare specifier.
        for imported_path in modules:
            specifier = _get_relative_specifier(imported_path, path)
            text = text.replace(f'from "{specifier}"', f'from "touchline/{imported_path}"')
        encoded_text = base64.b64encode(text.encode()).decode()
        imports[f"touchline/{path}"] = f"data:text/javascript;base64,{encoded_text}"
    return json.dumps({"imports": imports}, indent=2)


def _get_relative_specifier(imported_path: str, importer_path: str) -> str:
    relative_path = posixpath.relpath(f"/{imported_path}", posixpath.dirname(f"/{importer_path}"))
    return relative_path if relative_path.startswith("../") else f"./{relative_path}"
