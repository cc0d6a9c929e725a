"""Serves vMix data sources: flat arrays of objects with text values, under the match's delay.

vMix keeps its last values when a row or a column goes missing. Every source therefore always has
the same rows and columns, and a cell is blank when it has no current value.
"""

from collections.abc import Callable
from typing import Final, NamedTuple

from aiohttp import web

from touchline.operators.match import SIDES
from touchline.streams.gateway.dispatcher import Dispatcher
from touchline.streams.gateway.http.request_utils import create_json_response, resolve_match_id
from touchline.streams.gateway.render.view_model import LEADER_COUNT, OverlayViewModel
from touchline.streams.gateway.serialization import JsonObject


class DataSource(NamedTuple):
    columns: tuple[str, ...]
    row_count: int
    build_rows: Callable[[OverlayViewModel], list[JsonObject]]


def _build_team_rows(view_model: OverlayViewModel) -> list[JsonObject]:
    formations = {entry["team"]: entry["name"] for entry in view_model.build_formations()}
    home_row, away_row = rows = list[JsonObject](
        {"team": side, "clock": view_model.format_clock(), "formation": formations.get(side)}
        for side in SIDES
    )
    for name, home_share in view_model.get_home_shares().items():
        if home_share is not None:
            home_percent = round(100 * home_share)
            home_row[f"{name}_percent"] = home_percent
            away_row[f"{name}_percent"] = 100 - home_percent
    return rows


def _build_card_rows(view_model: OverlayViewModel) -> list[JsonObject]:
    if view_model.output.card_pass is None:
        return []
    card = view_model.build_card(view_model.output.card_pass)
    return [card | {"reasons": ", ".join(card["reasons"])}]


_PLAYER_COLUMNS: Final = ("name", "number", "team")
DATA_SOURCES: Final = {
    "teams": DataSource(
        ("team", "clock", "formation", "space_percent", "possession_percent"), 2, _build_team_rows
    ),
    "pass": DataSource(
        (*_PLAYER_COLUMNS, "receiver", "clock", "verdict", "chance_percent", "reasons"),
        1,
        _build_card_rows,
    ),
    "passers": DataSource(
        (*_PLAYER_COLUMNS, "good_passes"), LEADER_COUNT, OverlayViewModel.rank_passers
    ),
    "pressed": DataSource(
        (*_PLAYER_COLUMNS, "pressure_percent"), LEADER_COUNT, OverlayViewModel.rank_pressed_players
    ),
}


async def get_rows(dispatcher: Dispatcher, request: web.Request) -> web.Response:
    source = DATA_SOURCES[request.match_info["source"]]
    match = dispatcher.match_store.get_match(resolve_match_id(dispatcher, request))
    rows: list[JsonObject] = []
    if match and (output := dispatcher.build_output_state(match)).is_live:
        view_model = OverlayViewModel(output, dispatcher.state_store.state.translations)
        rows = [
            row | {"team": getattr(view_model.sheet, row["team"]).name}
            for row in source.build_rows(view_model)
        ]
    rows += [{}] * (source.row_count - len(rows))
    return create_json_response(
        [{column: _format_cell(row.get(column)) for column in source.columns} for row in rows]
    )


def _format_cell(value: object) -> str:
    return "" if value is None else str(value)
