"""A naive reference for `cleaning.on_pitch`, which rereads the whole history for every frame."""

from typing import NamedTuple

import numpy as np

from touchline.operators.match import SIDES, compute_clock_ms, split_clock


class PublishedFrame(NamedTuple):
    clock: int
    step_ms: int
    on_pitch: frozenset
    unseen: frozenset
    is_tracked: bool
    is_full_view: bool
    missing: frozenset


class ReferenceLineUp:
    def __init__(self, sheet, starters):
        self.sheet = sheet
        self.on_pitch = set(starters)
        self.sent_off = set()
        self.history = []
        self.ids = [player.id for player in sheet.players]
        self.sides = {player_id: sheet.get_side(index) for index, player_id in enumerate(self.ids)}
        self.goalkeepers = {player.id for player in sheet.players if player.goalkeeper}

    def advance(self, clock, positions, events):
        self.clock = clock
        self.positions = positions
        previously_sent_off = self.sent_off
        self.read_events(events)
        self.on_pitch -= self.sent_off
        for player in self.ids:
            if player in previously_sent_off - self.sent_off and self.has_vacancy(player):
                self.on_pitch.add(player)
        for player in self.ids:
            if self.is_newcomer(player):
                self.add_newcomer(player)
        self.remove_missing_player()
        self.publish_frame()
        return sorted(map(self.ids.index, self.on_pitch))

    def read_events(self, events):
        self.sent_off = set()
        self.substitutions = {}
        self.cards = []
        for event in sorted(events, key=lambda event: (event.period, event.time_s)):
            clock = compute_clock_ms(event.period, event.time_s)
            player = event.player_id
            if clock > self.clock:
                break
            if event.type == "substitution":
                self.substitutions[player] = (clock, event.receiver_id)
                self.substitutions.pop(event.receiver_id, None)
            elif player is None:
                self.cards.append((event.team, clock))
            else:
                if player not in self.sent_off and player not in self.substitutions:
                    self.cards.append((self.sides[player], None))
                self.sent_off.add(player)

    def get_team(self, side):
        return [
            player for player in self.ids if player in self.on_pitch and self.sides[player] == side
        ]

    def count_vacancies(self, side):
        card_count = sum(card_side == side for card_side, _ in self.cards)
        if side is None:
            return sum(max(0, self.count_vacancies(side)) for side in SIDES) - card_count
        return 11 - card_count - len(self.get_team(side))

    def has_vacancy(self, player):
        return self.count_vacancies(self.sides[player]) > 0 and self.count_vacancies(None) > 0

    def measure_outside_m(self, player):
        x, y = np.abs(self.positions[player])
        return max(x - self.sheet.pitch.length_m / 2, y - self.sheet.pitch.width_m / 2)

    def is_replaced(self, player, span_ms):
        clock, substitute = self.substitutions.get(player, (0, None))
        return substitute in self.on_pitch and self.clock - clock <= span_ms

    def is_newcomer(self, player):
        if player in self.on_pitch | self.sent_off or player not in self.positions:
            return False
        is_handed_over = any(
            substitute == player and leaver in self.on_pitch and leaver not in self.positions
            for leaver, (_, substitute) in self.substitutions.items()
        )
        is_entering = is_handed_over or self.measure_outside_m(player) <= 0
        return is_entering and not self.is_replaced(player, 60_000)

    def list_frames_since_seen(self, player):
        """Return the frames back to the last in which he was seen or off, newest first."""
        frames = []
        for frame in reversed(self.history):
            frames.append(frame)
            if player not in frame.unseen:
                break
        return frames

    def measure_unseen_ms(self, player):
        frames = self.list_frames_since_seen(player)
        if frames and player in frames[-1].on_pitch - frames[-1].unseen:
            return min(self.clock - frames[-1].clock, 300_000)
        return 300_000

    def add_newcomer(self, newcomer):
        side = self.sides[newcomer]
        team = self.get_team(side)
        unseen = [player for player in team if player not in self.positions]
        seen = [player for player in self.positions if self.sides[player] == side]
        if len(seen) < len(team) and self.has_vacancy(newcomer):
            self.on_pitch.add(newcomer)
            return
        is_goalkeeper = newcomer in self.goalkeepers
        same_role = {player for player in team if (player in self.goalkeepers) == is_goalkeeper}
        unseen_ms = {player: self.measure_unseen_ms(player) for player in unseen}
        unseen.sort(key=lambda player: (-unseen_ms[player], player not in same_role))
        substituted = [
            player for player in team if player in self.substitutions and player in unseen
        ]
        substituted.sort(key=lambda player: -unseen_ms[player])
        named = [
            player for player in team if self.substitutions.get(player, (0, None))[1] == newcomer
        ]
        outside = [
            player for player in team if player not in unseen and self.measure_outside_m(player) > 0
        ]
        leavers = [
            *(player for player in substituted if player in named),
            *substituted,
            *(player for player in named if self.clock - self.substitutions[player][0] <= 60_000),
            *(
                player
                for player in unseen
                if player in same_role
                or (player in self.goalkeepers and unseen_ms[player] == 300_000)
            ),
            *unseen,
            *(
                sorted(outside, key=lambda player: -self.measure_outside_m(player))
                if len(team) == 11
                else ()
            ),
        ]
        self.on_pitch -= set(leavers[:1])
        if len(self.get_team(side)) < 11:
            self.on_pitch.add(newcomer)

    def is_card_pending(self, player):
        is_early_in_period = split_clock(self.clock)[1] <= 300
        return any(
            side in (None, self.sides[player])
            and clock is not None
            and (is_early_in_period or self.clock - clock <= 300_000)
            and self.count_vacancies(side) < 0
            for side, clock in self.cards
        )

    def remove_missing_player(self):
        start = (self.clock // 120_000 - 1) * 120_000
        recent = [frame for frame in self.history if frame.clock >= start and frame.is_tracked]
        if sum(frame.step_ms if frame.is_full_view else -frame.step_ms for frame in recent) <= 0:
            return
        overdue_ms = {}
        for player in (
            player
            for player in self.ids
            if player in self.on_pitch and player not in self.positions
        ):
            frames = self.list_frames_since_seen(player)
            missing_ms = sum(
                frame.step_ms
                for frame in frames
                if frame.clock >= start and player in frame.missing
            )
            if self.is_card_pending(player) or self.is_replaced(player, 300_000):
                timeout_ms = 3_000
            else:
                timeout_ms = np.inf if player in self.goalkeepers else 60_000
            if missing_ms >= timeout_ms:
                overdue_ms[player] = missing_ms
        self.on_pitch.discard(max(overdue_ms, key=overdue_ms.get, default=None))

    def publish_frame(self):
        step_ms = self.clock - self.history[-1].clock if self.history else 0
        unseen = frozenset(self.on_pitch - self.positions.keys())
        teams = [set(self.get_team(side)) for side in SIDES]
        tracked = {player for team in teams if team - unseen for player in team}
        missing = tracked & unseen
        is_full_view = bool(tracked) and len(missing) <= 0.15 * len(tracked)
        if len(missing) > 1:
            missing -= self.goalkeepers
        self.history.append(
            PublishedFrame(
                self.clock,
                step_ms if step_ms <= 2_000 else 0,
                frozenset(self.on_pitch),
                unseen,
                bool(tracked),
                is_full_view,
                frozenset(missing if is_full_view else ()),
            )
        )
