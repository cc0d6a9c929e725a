import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.matches import list_messages, process_messages
from touchline.operators.errors import RejectedError
from touchline.streams.wire.inputs import decode_input, encode_input
from touchline.streams.wire.results import (
    ResultVersion,
    decode_frame,
    decode_result,
    decode_result_header,
    encode_result,
)

VERSION = ResultVersion(1_800_000_000_000, 100_000, 10_000_000, 1_800_000_000_000)


@pytest.fixture(scope="module")
def samples(short_match):
    return [*list_messages(short_match)[:5], short_match.events[0]]


def test_inputs_survive_encoding(short_match):
    for message in list_messages(short_match):
        assert decode_input(encode_input(b"m", 7, message).value) == (7, message)


def test_real_frames_fit_in_two_kilobytes_and_keep_their_values(koeln):
    frames, passes = process_messages(list_messages(koeln))
    encoded = [encode_result(b"m", VERSION, frame).value for frame in frames]
    assert max(map(len, encoded)) <= 2000
    for frame, value in list(zip(frames, encoded, strict=True))[::50]:
        decoded = decode_frame(value)
        assert decode_result_header(value).stamp == VERSION
        assert np.array_equal(decoded.runs, frame.runs)
        assert np.array_equal(decoded.sectors, frame.sectors)
        for name, step in [
            ("xy", 0.01),
            ("velocity", 0.01),
            ("areas_m2", 0.01),
            ("pressure", 1e-4),
        ]:
            np.testing.assert_allclose(getattr(decoded, name), getattr(frame, name), 0, step * 0.52)
    for result in passes.values():
        assert decode_result(encode_result(b"m", VERSION, result).value)[1] == result


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (b"", "undecodable"),
        (b"\x91" * 100_000, "undecodable"),
        (b"\xdd\xff\xff\xff\xff", "undecodable"),
        (b"0" * 1_000_000, "over_limit"),
        (msgpack.packb({"v": 2, "run": 1, "kind": "end", "of": "frames"}), "wrong_version"),
        (msgpack.packb({"v": 1, "kind": "end", "of": "frames"}), "invalid"),
        (msgpack.packb({"v": 1, "run": 1, "kind": "goal"}), "invalid"),
    ],
    ids=range(7),
)
def test_bad_bytes_are_refused_with_a_reason(value, reason):
    with pytest.raises(RejectedError) as refusal:
        decode_input(value)
    assert refusal.value.reason == reason


@settings(max_examples=500)
@given(st.integers(0, 5), st.integers(0, 10**6), st.binary(min_size=1, max_size=3))
def test_damaged_bytes_are_read_or_refused(samples, index, offset, damage):
    message = samples[index]
    value = bytearray(encode_input(b"m", 7, message).value)
    value[offset % len(value) : offset % len(value) + len(damage)] = damage
    try:
        outcome = decode_input(bytes(value))[1].__struct_config__.tag
    except RejectedError as refusal:
        outcome = refusal.reason
    assert outcome in {message.__struct_config__.tag, "undecodable", "invalid", "wrong_version"}
