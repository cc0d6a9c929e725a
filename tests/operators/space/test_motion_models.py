import msgspec
import numpy as np
import pytest

from tests.support.matches import generate_players
from touchline import InputError, dominant_regions
from touchline.operators.space.motion_models import (
    MotionModel,
    SampledReach,
    decode_sampled_reach,
    load_bundled_reach,
)

# The circles of this model do not drift, so its regions are Voronoi cells.
DRIFTLESS_FIELDS = {
    "source": "test",
    "top_speed_mps": 8,
    "times_s": [0, 1, 2],
    "drift_s": [0, 0, 0],
    "radius_m": [0, 7.8, 15.6],
    "along": [0, 0, 0],
    "across": [0, 0, 0],
}


def test_sampled_reach_determines_the_regions():
    xy, velocity = generate_players(0)
    bundled, driftless, sampled, voronoi = (
        dominant_regions(xy, velocity, model=model)
        for model in (load_bundled_reach(), SampledReach(**DRIFTLESS_FIELDS), "sampled", "voronoi")
    )
    assert np.array_equal(bundled, sampled)
    assert np.array_equal(driftless, voronoi)
    assert not np.array_equal(bundled, driftless)


@pytest.mark.parametrize("codec", [msgspec.json, msgspec.msgpack])
def test_sampled_reach_keeps_its_hash_and_name_when_serialized(codec):
    reach = SampledReach(**DRIFTLESS_FIELDS)
    decoded = codec.decode(codec.encode(reach), type=MotionModel | SampledReach)
    assert (decoded, hash(decoded), str(decoded)) == (reach, hash(reach), str(reach))
    assert str(reach) != str(SampledReach(**DRIFTLESS_FIELDS | {"radius_m": [0, 7, 15]}))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"top_speed_mps": 36}, "top_speed_mps must be 0 to 15; got 36"),
        ({"times_s": [0]}, "times_s must have one value for each of at least 2"),
        ({"times_s": [0, 1, 1]}, "times_s must increase strictly"),
        ({"radius_m": [1, 2, 3]}, "radius_m must start at 0"),
        ({"drift_s": [0, 1, 0.5]}, "drift_s must not decrease"),
        ({"along": [0, 0]}, "along must have one value"),
        ({"across": [0, -1, 0]}, "across must have values from 0 to 1000"),
        ({"across": [0, 1e30, 0]}, "across must have values from 0 to 1000"),
        ({"across": None}, "Expected `array`"),
    ],
)
def test_invalid_sampled_reach_is_rejected(fields, message):
    with pytest.raises(InputError, match=message):
        decode_sampled_reach(msgspec.json.encode(DRIFTLESS_FIELDS | fields))


@pytest.mark.parametrize("content", [b"", b"PAR1", b'{"source": "\xff"}'])
def test_content_that_is_not_json_is_rejected(content):
    with pytest.raises(InputError, match="the sampled motion model is invalid"):
        decode_sampled_reach(content)
