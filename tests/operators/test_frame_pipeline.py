import numpy as np
import pytest

from tests.support.matches import build_sheet
from touchline.operators.frame_buffer import FrameBuffer
from touchline.operators.frame_operator import FrameOperator
from touchline.operators.frame_pipeline import FramePipeline, select_operators
from touchline.operators.motion.operator import MotionOperator
from touchline.operators.settings import Settings
from touchline.replay.analyse import extract_frame_results


class CountingOperator(FrameOperator):
    state_dtype = np.dtype([("frame_count", "<i8")])

    def process(self, xy):
        return {}


def create_pipeline(*operators):
    return FramePipeline(operators, FrameBuffer(build_sheet()), Settings())


def test_operator_before_its_input_is_refused():
    with pytest.raises(TypeError, match="CountingOperator reads 'xy'"):
        create_pipeline(CountingOperator, MotionOperator)


def test_value_computed_twice_is_refused():
    with pytest.raises(TypeError, match="computes 'ball' a second time"):
        create_pipeline(MotionOperator, MotionOperator)


@pytest.mark.parametrize(
    "change",
    [
        {"version": 2},
        {"state_dtype": np.dtype([("frame_count", "<i4")])},
        {"annotation_dtype": np.dtype([("speed", "<f4")])},
    ],
)
def test_state_version_follows_the_declarations(change):
    changed_operator = type("ChangedOperator", (CountingOperator,), change)
    version = create_pipeline(MotionOperator, CountingOperator).state_version
    assert create_pipeline(MotionOperator, CountingOperator).state_version == version
    assert create_pipeline(MotionOperator, changed_operator).state_version != version


def test_selected_operators_give_the_same_values_without_the_others(short_match):
    assert select_operators(["velocity"]) == [MotionOperator]
    selected = list(extract_frame_results(short_match, ["possession"]))
    complete = extract_frame_results(short_match, ["possession", "shapes", "sectors"])
    assert not hasattr(selected[0], "pressure")
    assert [frame.possession for frame in selected] == [frame.possession for frame in complete]
