import msgspec
import pytest

from touchline import InputError, analyse
from touchline.operators.space.motion_models import load_bundled_reach
from touchline.replay.io.motion_models import MAX_MODEL_BYTES, load_motion_model
from touchline.replay.simulator.match import simulate_match


def test_analyse_uses_the_model_in_a_file(tmp_path):
    path = tmp_path / "reach.json"
    path.write_bytes(msgspec.json.encode(load_bundled_reach()))
    recording = simulate_match(1, 1).recording
    space = analyse(recording, motion_model=path)["space"]
    assert space.equals(analyse(recording, motion_model="sampled")["space"])
    assert not space.equals(analyse(recording)["space"])


def test_unknown_name_lists_the_built_in_models():
    with pytest.raises(InputError, match=r"fujimura, taki.*got 'takki'"):
        load_motion_model("takki")


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"{}", "missing required field"), (b" " * (MAX_MODEL_BYTES + 1), "larger than")],
    ids=["empty", "oversized"],
)
def test_invalid_file_is_refused(tmp_path, content, message):
    path = tmp_path / "reach.json"
    path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_motion_model(path)
