"""Parses the `meta` file of the Common Data Format."""

from datetime import UTC, datetime
from typing import Any, Final, NamedTuple

from touchline.operators.errors import InputError
from touchline.operators.match import SIDES, Side
from touchline.replay.formats.cdf_clock import KickOff
from touchline.replay.formats.native import MatchFile, read_match_file

PERIOD_NUMBERS: Final = {
    "first_half": 1,
    "second_half": 2,
    "first_half_extratime": 3,
    "second_half_extratime": 4,
}
_DIRECTIONS: Final = {"left_right": "right", "right_left": "left"}


class CdfMeta(NamedTuple):
    match: MatchFile
    starter_ids: list[str]
    side_by_team_id: dict[str, Side]
    rate_hz: float  # This is 0 if the file states no frame rate.
    kick_offs: dict[int, KickOff]
    scheduled_epoch_s: float | None


def parse_meta(meta: dict[str, Any]) -> CdfMeta:
    try:
        teams = {side: meta["teams"][side] for side in SIDES}
        return CdfMeta(
            match=_build_match_file(meta),
            starter_ids=[
                str(player["id"])
                for team in teams.values()
                for player in team["players"]
                if player.get("is_starter")
            ],
            side_by_team_id={str(team["id"]): side for side, team in teams.items()},
            rate_hz=float((meta.get("meta", {}).get("tracking") or {}).get("fps") or 0),
            kick_offs=_read_kick_offs(meta),
            scheduled_epoch_s=_parse_epoch_s(meta["match"].get("kickoff_time")),
        )
    except InputError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"not Common Data Format meta: {error!r:.200}") from error


def to_epoch_s(timestamp: datetime) -> float:
    """Convert to seconds since the Unix epoch. A timestamp without a time zone is in UTC."""
    return (timestamp if timestamp.tzinfo else timestamp.replace(tzinfo=UTC)).timestamp()


def _parse_epoch_s(text: str | None) -> float | None:
    return to_epoch_s(datetime.fromisoformat(text)) if text else None


def _build_match_file(meta: dict[str, Any]) -> MatchFile:
    venue = meta.get("venue") or meta.get("stadium") or {}
    return read_match_file(
        {
            "match_id": str(meta["match"]["id"]),
            "pitch": {
                "length_m": venue.get("pitch_length") or 105,
                "width_m": venue.get("pitch_width") or 68,
            },
            "periods": [
                {"period": period, "home_attacks": _DIRECTIONS.get(entry.get("play_direction", ""))}
                for period, entry in _list_period_entries(meta)
            ],
            **{side: _convert_team(meta["teams"][side]) for side in SIDES},
        }
    )


def _convert_team(team: dict[str, Any]) -> dict[str, Any]:
    return {
        "name": team.get("name") or str(team["id"]),
        "colour": team.get("jersey_colour"),
        "players": [
            {
                "id": str(player["id"]),
                "name": " ".join(filter(None, map(player.get, ("first_name", "last_name")))),
                "number": player.get("jersey_number"),
                "goalkeeper": player.get("position") == "GK",
            }
            for player in team["players"]
        ],
    }


def _read_kick_offs(meta: dict[str, Any]) -> dict[int, KickOff]:
    whistle_times = {
        PERIOD_NUMBERS.get(whistle.get("type")): whistle.get("time")
        for whistle in meta["match"].get("whistles") or ()
        if whistle.get("sub_type") == "start"
    }
    entries = dict(_list_period_entries(meta))
    kick_offs = {}
    for period in PERIOD_NUMBERS.values():
        entry = entries.get(period, {})
        frame_id = entry.get("frame_id_start", entry.get("start_frame_id"))
        epoch_s = _parse_epoch_s(entry.get("start_time") or whistle_times.get(period))
        if frame_id is not None or epoch_s is not None:
            kick_offs[period] = KickOff(epoch_s, None if frame_id is None else int(frame_id))
    return kick_offs


def _list_period_entries(meta: dict[str, Any]) -> list[tuple[int, dict[str, Any]]]:
    entries = meta["match"].get("periods", ())
    return [
        (PERIOD_NUMBERS[entry["period"]], entry)
        for entry in entries
        if entry["period"] in PERIOD_NUMBERS
    ]
