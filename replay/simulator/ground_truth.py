"""Records a simulated match's events, with realistic tagging errors, and its exact ground truth."""

from collections import defaultdict
from typing import Any, Final, NamedTuple

import polars as pl

from touchline.operators.inputs import Event
from touchline.operators.match import SIDES, TEAM_SIZE, TeamSheet
from touchline.replay.simulator.world import World, get_side

TAG_ERROR_DEVIATION_S: Final = 0.8
MAX_TAG_ERROR_S: Final = 3.5


class BallState(NamedTuple):
    time_s: float
    position: complex


class EventLog:
    def __init__(self, world: World, sheet: TeamSheet) -> None:
        self.events: list[Event] = []
        self._world = world
        self._sheet = sheet
        self._rows_by_table: dict[str, list[dict[str, Any]]] = defaultdict(list)

    def get_ball_state(self) -> BallState:
        return BallState(max(0.0, self._world.time_s), self._world.ball)

    def record_event(
        self,
        event_type: str,
        player: int,
        ball: BallState | None = None,
        receiver_id: str | None = None,
        outcome: str | None = None,
    ) -> str:
        """Tag an event at `ball`, which defaults to the current state, and return the event's id.

        The tagged time has a random error, which never changes the order of the events.
        """
        world = self._world
        time_s, position = ball or self.get_ball_state()
        error_s = world.rng.normal(0, TAG_ERROR_DEVIATION_S)
        error_s = max(-MAX_TAG_ERROR_S, min(error_s, MAX_TAG_ERROR_S))
        has_predecessor = self.events and self.events[-1].period == world.period
        earliest_s = self.events[-1].time_s + 0.1 if has_predecessor else 0
        event = Event(
            event_id=str(len(self.events) + 1),
            period=world.period,
            time_s=round(max(time_s + error_s, earliest_s), 2),
            type=event_type,
            team=SIDES[get_side(player)],
            player_id=self._get_player_id(player),
            receiver_id=receiver_id,
            outcome=outcome,
            x=round(float(position.real), 2),
            y=round(float(position.imag), 2),
        )
        self.events.append(event)
        self._append_row("events", event_id=event.event_id, time_s=time_s, type=event_type)
        return event.event_id

    def record_pass(
        self, event_type: str, kick: BallState, passer: int, target: int, receiver: int | None
    ) -> None:
        is_complete = receiver is not None and get_side(receiver) == get_side(passer)
        outcome = "complete" if is_complete else "incomplete"
        receiver_id = None if receiver is None else self._get_player_id(receiver)
        self._append_row(
            "passes",
            event_id=self.record_event(event_type, passer, kick, receiver_id, outcome),
            kick_s=kick.time_s,
            reception_s=None if receiver is None else self._world.time_s,
            player_id=self._get_player_id(passer),
            target_id=self._get_player_id(target),
            receiver_id=receiver_id,
            outcome=outcome,
        )

    def record_substitution(self, player: int, substitute_sheet_index: int) -> None:
        substitute_id = self._sheet.players[substitute_sheet_index].id
        self.record_event("substitution", player, receiver_id=substitute_id)

    def record_roles(self, side: int, formation: str, roles: list[int]) -> None:
        """Record the role that each player of `side` holds from now on. 0 is the goalkeeper's."""
        for player, role in enumerate(roles, side * TEAM_SIZE):
            offset = self._world.role_offsets[player]
            self._append_row(
                "roles",
                time_s=self.get_ball_state().time_s,
                team=SIDES[side],
                formation=formation,
                role=role,
                player_id=self._get_player_id(player),
                x=round(float(offset.real), 2),
                y=round(float(offset.imag), 2),
            )

    def build_truth_tables(self) -> dict[str, pl.DataFrame]:
        return {
            name: pl.DataFrame(rows, infer_schema_length=None)
            for name, rows in self._rows_by_table.items()
        }

    def _get_player_id(self, player: int) -> str:
        return self._sheet.players[int(self._world.sheet_indexes[player])].id

    def _append_row(self, table_name: str, **row: Any) -> None:
        self._rows_by_table[table_name].append({"period": self._world.period, **row})
