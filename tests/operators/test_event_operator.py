import pytest
from msgspec import Struct

from tests.support.matches import build_sheet
from touchline.operators.event_operator import EventOperator, Withdrawn
from touchline.operators.frame_buffer import FrameBuffer
from touchline.operators.inputs import Event, ModelPin, Start
from touchline.operators.match import MAX_CLOCK_MS, compute_clock_ms
from touchline.operators.passes.model import load_default_model


class Shot(Struct, frozen=True):
    key: str
    time_s: float


class ShotOperator(EventOperator[str, Shot]):
    kind = "shot"
    table_name = "shots"
    result_type = Shot

    def __init__(self, start, frame_buffer):
        super().__init__(start, frame_buffer)
        self._events = {}

    def upsert_event(self, event):
        self._events[event.event_id] = event
        self.mark_dirty(event.event_id)

    def withdraw_event(self, event_id):
        self._events.pop(event_id, None)
        self.mark_dirty(event_id)

    def build_result(self, event_id):
        event = self._events.get(event_id)
        return event_id, Shot(event_id, event.time_s) if event and event.is_shot else None

    def get_clock(self, event_id):
        event = self._events.get(event_id)
        return compute_clock_ms(event.period, event.time_s) if event else 0


class PinnedShotOperator(ShotOperator):
    is_ready = False

    def apply_pin(self, pin):
        self.is_ready = True


def create_operator(operator_type=ShotOperator):
    sheet = build_sheet()
    return operator_type(Start(sheet, "tagged"), FrameBuffer(sheet))


def build_event(event_id, time_s, event_type="shot"):
    return Event(event_id, 1, time_s, event_type)


@pytest.fixture
def operator():
    """An operator that has published the shot "a"."""
    operator = create_operator()
    operator.upsert_event(build_event("a", 5))
    assert operator.collect_updates() == [Shot("a", 5)]
    return operator


@pytest.fixture
def restored_operator():
    operator = create_operator()
    for event_id, time_s in (("c", 3), ("a", 1), ("b", 2)):
        operator.upsert_event(build_event(event_id, time_s))
    operator.defer_updates()
    return operator


def test_correction_revises_result(operator):
    operator.upsert_event(build_event("a", 6))
    assert operator.collect_updates() == [Shot("a", 6)]


def test_unchanged_result_is_not_published_again(operator):
    operator.upsert_event(build_event("a", 5))
    assert operator.collect_updates() == []


def test_withdrawn_result_can_be_published_again(operator):
    operator.withdraw_event("a")
    assert operator.collect_updates() == [Withdrawn("shot", "a")]
    operator.upsert_event(build_event("a", 5))
    assert operator.collect_updates() == [Shot("a", 5)]


def test_correction_to_another_type_withdraws_result(operator):
    operator.upsert_event(build_event("a", 5, "pass"))
    assert operator.collect_updates() == [Withdrawn("shot", "a")]


def test_unpublished_result_is_not_withdrawn(operator):
    operator.upsert_event(build_event("b", 7))
    operator.withdraw_event("b")
    assert operator.collect_updates() == []


def test_default_hooks_change_nothing(operator):
    operator.apply_pin(ModelPin(load_default_model()))
    operator.advance_clock(MAX_CLOCK_MS)
    operator.reopen_frames(0)
    assert operator.collect_updates() == []


def test_deferred_results_are_republished_latest_batch_first(restored_operator):
    assert restored_operator.collect_updates() == []
    assert restored_operator.republish_results(2) == [Shot("b", 2), Shot("c", 3)]
    assert restored_operator.has_pending_republish
    assert restored_operator.republish_results(2) == [Shot("a", 1)]
    assert not restored_operator.has_pending_republish


def test_result_revised_during_republish_is_published_once(restored_operator):
    restored_operator.upsert_event(build_event("a", 4))
    assert restored_operator.collect_updates() == [Shot("a", 4)]
    assert restored_operator.republish_results(3) == [Shot("b", 2), Shot("c", 3)]


def test_updates_accumulate_until_operator_is_ready():
    operator = create_operator(PinnedShotOperator)
    operator.upsert_event(build_event("a", 5))
    operator.defer_updates()
    assert operator.collect_updates() == []
    assert not operator.has_pending_republish
    operator.apply_pin(ModelPin(load_default_model()))
    assert operator.collect_updates() == [Shot("a", 5)]
