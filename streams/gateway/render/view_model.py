"""Builds the values that graphics draw from an output state, with the operator's overrides.

The keys of these objects are compiled into downloaded playout packages, so they must not change.
"""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from itertools import takewhile
from typing import Final

from msgspec.structs import replace

from touchline.operators.match import Side, Team, TeamSheet, format_match_clock, split_clock
from touchline.operators.results import Pass, TeamWindow
from touchline.streams.gateway.render.output_state import CARD_QUEUE_LENGTH, OutputState
from touchline.streams.gateway.render.translations import PHRASES, RATING_PHRASES, translate_phrase
from touchline.streams.gateway.serialization import JsonObject
from touchline.streams.gateway.state.frame_cache import WindowFrame
from touchline.streams.wire.results import decode_frame

STRIP_SPAN_S: Final = 300
FORMATION_NOTICE_MS: Final = 30_000
LEADER_COUNT: Final = 3


class OverlayViewModel:
    def __init__(self, output: OutputState, translations: Mapping[str, str]) -> None:
        self.output = output
        self._translations = translations

    @cached_property
    def sheet(self) -> TeamSheet:
        """The team sheet with the operator's names and colours."""
        sheet = self.output.match.status.sheet
        settings = self.output.control.setup
        return replace(
            sheet,
            home=self._apply_overrides(sheet.home, settings.home_name, settings.home_colour),
            away=self._apply_overrides(sheet.away, settings.away_name, settings.away_colour),
        )

    def build_appearance(self) -> JsonObject:
        """Build the message with the values that seldom change."""
        return {
            "kind": "look",
            "match_id": self.output.match.id,
            "run": self.output.match.run,
            "sheet": self.sheet,
            "turned": self.output.control.setup.is_pitch_rotated,
            "words": {phrase: self._translations.get(phrase, phrase) for phrase in PHRASES},
        }

    def build_state(self) -> JsonObject:
        """Build the message with the graphics on air, and their figures if the match is live."""
        return {
            "kind": "state",
            "on_air": self.output.control.on_air,
            "figures": self._build_figures() if self.output.is_live else None,
        }

    def format_clock(self) -> str:
        period, time_s = split_clock(self.output.current_clock)
        return format_match_clock(time_s, period)

    def build_card_queue(self) -> list[JsonObject]:
        """Build the cards of the latest passes, newest first, regardless of the card filter."""
        latest_passes = self.output.passes[-CARD_QUEUE_LENGTH:]
        return [self.build_card(pass_) for pass_ in reversed(latest_passes)]

    def build_card(self, pass_: Pass) -> JsonObject:
        receiver_name = ""
        if pass_.outcome == "complete" and pass_.receiver_id in self._index_by_id:
            receiver_name = self.sheet.players[self._index_by_id[pass_.receiver_id]].name
        completion_percent = None
        if pass_.completion_probability is not None:
            # No pass is certain, and 100% must not appear beside a pass that failed.
            completion_percent = min(99, max(1, round(100 * pass_.completion_probability)))
        return {
            "key": pass_.key,
            **self._describe_player(self._index_by_id[pass_.player_id]),
            "receiver": receiver_name,
            "clock": format_match_clock(pass_.kick_s, pass_.period),
            "rating": pass_.rating,
            "verdict": translate_phrase(RATING_PHRASES[pass_.rating or "ok"], self._translations),
            "chance_percent": completion_percent,
            "reasons": [translate_phrase(reason, self._translations) for reason in pass_.reasons],
        }

    def build_formations(self) -> list[JsonObject]:
        return [self._build_formation(window) for window in self._windows]

    def get_home_shares(self) -> JsonObject:
        """Return the home team's shares of space and of possession in the current window."""
        if not self._windows:
            return {"space": None, "possession": None}
        home = self._windows[0]
        return {"space": home.space_share, "possession": home.possession_share}

    def rank_passers(self) -> list[JsonObject]:
        """Rank the players by their count of good passes, and then by the value they added."""
        passes = self.output.passes
        good_counts = Counter(pass_.player_id for pass_ in passes if pass_.rating == "good")
        values_added = dict.fromkeys(good_counts, 0.0)
        for pass_ in passes:
            if pass_.player_id in values_added:
                values_added[pass_.player_id] += pass_.value_added or 0
        ranking = sorted(
            good_counts,
            key=lambda player_id: (good_counts[player_id], values_added[player_id]),
            reverse=True,
        )
        return [
            self._describe_player(self._index_by_id[player_id])
            | {"good_passes": good_counts[player_id]}
            for player_id in ranking[:LEADER_COUNT]
        ]

    def rank_pressed_players(self) -> list[JsonObject]:
        entries = [entry for window in self._windows for entry in window.most_pressed]
        ranking = sorted(entries, key=lambda entry: -entry[1])[:LEADER_COUNT]
        # Skipping an unknown player would show the next one at the wrong rank.
        return [
            self._describe_player(index) | {"pressure_percent": round(100 * pressure)}
            for index, pressure in takewhile(lambda entry: self._is_on_sheet(entry[0]), ranking)
        ]

    @cached_property
    def _window_frames(self) -> list[WindowFrame]:
        end_of_second = self.output.current_clock // 1000 * 1000 + 999
        return self.output.match.frame_cache.list_window_frames(end_of_second, STRIP_SPAN_S * 1000)

    @cached_property
    def _windows(self) -> tuple[TeamWindow, ...]:
        return decode_frame(self._window_frames[-1].value).windows if self._window_frames else ()

    @cached_property
    def _index_by_id(self) -> dict[str | None, int]:
        return {player.id: index for index, player in enumerate(self.sheet.players)}

    def _build_figures(self) -> JsonObject:
        card_pass = self.output.card_pass
        return {
            "clock": self.format_clock(),
            "card": self.build_card(card_pass) if card_pass else None,
            "offers": [self.build_card(pass_) for pass_ in self.output.candidate_passes],
            "ratings": self._collect_card_ratings(),
            "formations": self.build_formations(),
            "shares": self.get_home_shares(),
            "strip": self._build_strip(),
            "passers": self.rank_passers(),
            "pressed": self.rank_pressed_players(),
        }

    def _build_formation(self, window: TeamWindow) -> JsonObject:
        formation = window.formations[0] if window.formations else None
        name = formation.name if formation else None
        return {
            "team": window.team,
            "name": name,
            "was": self._find_previous_formation(window.team, name) if name else None,
            "roles": formation.roles if formation else [],
            "numbers": [
                self.sheet.players[index].number if self._is_on_sheet(index) else None
                for index in window.usual_holders
            ],
        }

    def _find_previous_formation(self, team: Side, current_name: str) -> str | None:
        """Return the formation that `team` left within FORMATION_NOTICE_MS, if there is one."""
        for frame in reversed(self._window_frames):
            if frame.clock <= self.output.current_clock - FORMATION_NOTICE_MS:
                break
            name = frame.summary.formations.get(team)
            if name and name != current_name:
                return name
        return None

    def _collect_card_ratings(self) -> JsonObject:
        """Return the rating of each pass that a page may show, so that it detects a withdrawal."""
        keys = {pass_.key for pass_ in self.output.candidate_passes}
        keys.update(self.output.control.recent_card_keys)
        return {pass_.key: pass_.rating for pass_ in self.output.passes if pass_.key in keys}

    def _build_strip(self) -> list[tuple[int, float | None, Side | None]]:
        """Return each second's age, the home team's share of the pitch, and the team in possession.

        The age is in seconds.
        """
        now_s = self.output.current_clock // 1000
        return [
            (now_s - frame.clock // 1000, frame.summary.home_share, frame.summary.possession)
            for frame in self._window_frames
        ]

    def _is_on_sheet(self, index: int) -> bool:
        """A frame can arrive before the status that adds its player, as they use two topics."""
        return 0 <= index < len(self.sheet.players)

    def _describe_player(self, index: int) -> JsonObject:
        player = self.sheet.players[index]
        return {"name": player.name, "number": player.number, "team": self.sheet.get_side(index)}

    def _apply_overrides(self, team: Team, name: str, colour: str) -> Team:
        """A player with no name gets that of the team, since a vendor's id must not go on air."""
        team_name = name or team.name
        player_names = self.output.control.setup.player_names
        players = tuple(
            replace(player, name=player_names.get(player.id) or player.name or team_name)
            for player in team.players
        )
        return Team(team_name, players, colour or team.colour)
