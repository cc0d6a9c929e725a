import pytest

from touchline.operators.inputs import Period
from touchline.operators.match import compute_clock_ms
from touchline.replay.ingest.direction import DirectionTracker


@pytest.mark.parametrize(("stated", "expected_warning_count"), [("right", 0), ("left", 1)])
def test_stated_direction_is_overridden_only_by_sustained_evidence(
    short_match, stated, expected_warning_count
):
    assert short_match.periods[0].home_attacks == "right"
    warnings = []
    tracker = DirectionTracker(warnings.append)
    tracker.set_directions([Period(1, stated)])
    x = short_match.tracking.xy[:400, :, 0].copy()
    x[0] *= -1
    directions = [
        tracker.determine_direction(1, compute_clock_ms(1, index / 10), row, short_match.sheet)
        for index, row in enumerate(x)
    ]
    assert set(directions[:150]) == {stated}
    assert set(directions[250:]) == {"right"}
    assert len(warnings) == expected_warning_count
