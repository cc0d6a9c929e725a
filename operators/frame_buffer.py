"""Stores every frame of an open match, so that no event is too late to be rated."""

from collections.abc import Sequence
from typing import Final, NamedTuple

import numpy as np

from touchline.operators.array_types import FloatArray, IntArray, RecordArray
from touchline.operators.errors import RejectedError
from touchline.operators.inputs import Frame
from touchline.operators.jit import compile_inline_kernel, compile_kernel
from touchline.operators.match import (
    MAX_ON_PITCH,
    NO_PLAYER,
    SIDES,
    TeamSheet,
    compute_clock_ms,
    split_clock,
)
from touchline.operators.roster import Roster
from touchline.operators.validation import MAX_COORDINATE_M

MAX_FRAMES: Final = 500_000  # This is over two hours at 60 Hz.
MIN_FRAME_MS: Final = 5
MAX_FRAME_MS: Final = 200
WINDOW_MS: Final = 300_000
UNKNOWN: Final = -1
_INITIAL_CAPACITY: Final = 1024

# Checkpoints store these bytes, so the layout is a released format.
FRAME_DTYPE: Final = np.dtype(
    [
        ("clock", "<i8"),
        ("xy", "<f4", (MAX_ON_PITCH, 2)),
        ("ball", "<f4", (3,)),
        ("players", "i1", (MAX_ON_PITCH,)),
        ("count", "i1"),
        ("home_sign", "i1"),  # It is +1 if home attacks +x, and otherwise -1.
        ("in_play", "i1"),  # It is 1, 0 or UNKNOWN.
        ("possession", "i1"),  # It is an index into SIDES, or UNKNOWN.
    ]
)


class OnPitch(NamedTuple):
    """The players of a frame by slot. They seldom change, so they are validated only then."""

    listed: list[int]
    players: IntArray
    sides: IntArray


class FrameBuffer:
    """The first `length` records of `frames` and of each of `annotations` never change.

    `annotations` has an array for each operator that stores values by frame, keyed by its dtype.
    `clock`, `home_sign` and `on_pitch` are the last frame's. Every period's clock is above 0.
    """

    def __init__(self, sheet: TeamSheet) -> None:
        self.roster = Roster(sheet)
        self.frames = np.zeros(_INITIAL_CAPACITY, FRAME_DTYPE)
        self.annotations: dict[np.dtype[np.void], RecordArray] = {}
        self.length = 0
        self.clock = 0
        self.previous_clock = 0
        self.home_sign = 0
        self.on_pitch = self._build_on_pitch([])

    @property
    def window_rows(self) -> slice:
        """The rows of the frames in the last `WINDOW_MS`."""
        first_row = find_first_frame_index(self.frames, self.length, self.clock - WINDOW_MS + 1)
        return slice(first_row, self.length)

    def allocate_annotations(self, dtype: np.dtype[np.void]) -> None:
        if dtype in self.annotations:
            raise TypeError(f"two operators have annotations with the fields {dtype.names}")
        self.annotations[dtype] = np.zeros(len(self.frames), dtype)

    def append(self, frame: Frame, home_sign: int) -> int:
        """Store `frame` and return its row. A frame that raises `RejectedError` changes nothing."""
        clock = compute_clock_ms(frame.period, frame.time_s)
        on_pitch = self.on_pitch
        if frame.players != on_pitch.listed:
            on_pitch = self._build_on_pitch(frame.players)
        self._validate_frame(frame, clock)
        self._reserve_capacity(self.length + 1)
        _write_frame(
            self.frames,
            self.length,
            clock,
            on_pitch.players,
            np.array([*frame.x, *frame.y, *frame.ball], np.float64),
            home_sign,
            UNKNOWN if frame.in_play is None else int(frame.in_play),
            UNKNOWN if frame.possession is None else SIDES.index(frame.possession),
        )
        self.previous_clock = self.clock
        self.clock = clock
        self.on_pitch = on_pitch
        self.home_sign = home_sign
        self.length += 1
        return self.length - 1

    def save_chunk(self, first_row: int) -> tuple[memoryview, memoryview]:
        """Return the bytes of the frames from `first_row`, and those of all their annotations."""
        rows = slice(first_row, self.length)
        annotations = b"".join(array[rows].tobytes() for array in self.annotations.values())
        return memoryview(self.frames[rows].tobytes()), memoryview(annotations)

    def load_chunks(self, chunks: Sequence[tuple[memoryview, memoryview]]) -> None:
        """Fill an empty buffer from the results of consecutive calls of `save_chunk`."""
        row_counts = [len(frames) // FRAME_DTYPE.itemsize for frames, _ in chunks]
        self._reserve_capacity(sum(row_counts))
        frame_bytes = self.frames.view(np.uint8).data
        targets = [
            (array.view(np.uint8).data, array.itemsize) for array in self.annotations.values()
        ]
        for row_count, (frames, annotations) in zip(row_counts, chunks, strict=True):
            start = self.length * FRAME_DTYPE.itemsize
            frame_bytes[start : start + len(frames)] = frames
            offset = 0
            for target, itemsize in targets:
                start = self.length * itemsize
                size = row_count * itemsize
                target[start : start + size] = annotations[offset : offset + size]
                offset += size
            self.length += row_count
        self.clock = int(self.frames["clock"][self.length - 1])

    def _build_on_pitch(self, listed: list[int]) -> OnPitch:
        if len(listed) > MAX_ON_PITCH or len(set(listed)) < len(listed):
            detail = f"a frame lists at most {MAX_ON_PITCH} players, each once; got {listed}"
            raise RejectedError("invalid", detail)
        if unknown_indexes := set(listed).difference(range(len(self.roster.ids))):
            detail = f"the team sheet has no player {min(unknown_indexes)}"
            raise RejectedError("unknown_player", detail)
        players = np.array(listed, np.int8)
        return OnPitch([*listed], players, self.roster.sides[players])

    def _validate_frame(self, frame: Frame, clock: int) -> None:
        if not len(frame.x) == len(frame.y) == len(frame.players):
            raise RejectedError(
                "invalid",
                f"a frame needs one x and one y for each of its {len(frame.players)} players; "
                f"got {len(frame.x)} and {len(frame.y)}",
            )
        if clock <= self.clock:
            raise RejectedError(
                "out_of_order",
                f"the frame at {frame.time_s} s of period {frame.period} is not after the last one",
            )
        if clock - self.clock < MIN_FRAME_MS:
            detail = f"frames must be at least {MIN_FRAME_MS} ms apart; got {clock - self.clock} ms"
            raise RejectedError("over_limit", detail)
        if self.length == MAX_FRAMES:
            raise RejectedError("over_limit", f"a match holds at most {MAX_FRAMES} frames")

    def _reserve_capacity(self, length: int) -> None:
        if length > len(self.frames):
            self.frames = self._grow_array(self.frames, 2 * length)
            for dtype, array in self.annotations.items():
                self.annotations[dtype] = self._grow_array(array, 2 * length)

    def _grow_array(self, array: RecordArray, capacity: int) -> RecordArray:
        grown = np.zeros(capacity, array.dtype)  # Zeroed pages take no memory until they are used.
        grown[: self.length] = array[: self.length]
        return grown


def decode_frame_record(record: np.void) -> Frame:
    """This is the inverse of `FrameBuffer.append`."""
    period, time_s = split_clock(int(record["clock"]))
    count = int(record["count"])
    in_play = int(record["in_play"])
    possession = int(record["possession"])
    x, y = record["xy"][:count].T.tolist()
    return Frame(
        period,
        time_s,
        record["players"][:count].tolist(),
        x,
        y,
        tuple(record["ball"].tolist()),
        None if in_play == UNKNOWN else bool(in_play),
        None if possession == UNKNOWN else SIDES[possession],
    )


@compile_inline_kernel
def compute_attack_sign(frame: np.void, side: int) -> int:
    """Return +1 if home (0) or away (1) attacks +x in `frame`, and otherwise -1."""
    home_sign = int(frame["home_sign"])
    return -home_sign if side else home_sign


@compile_kernel
def compute_frame_weight_ms(frames: RecordArray, row: int) -> int:
    """Return the time since the previous frame, capped so that a gap has no weight of its own."""
    return min(MAX_FRAME_MS, frames[row]["clock"] - frames[row - 1]["clock"]) if row else 1


@compile_kernel
def find_player_slot(frames: RecordArray, row: int, player: int) -> int:
    """Return NO_PLAYER if the player is not on the pitch in that frame."""
    for slot in range(frames[row]["count"]):
        if frames[row]["players"][slot] == player:
            return slot
    return NO_PLAYER


@compile_kernel
def find_first_frame_index(frames: RecordArray, length: int, clock: int) -> int:
    """Return the first row at or after `clock`, or `length` if there is none."""
    low = 0
    high = length
    while low < high:
        middle = (low + high) // 2
        if frames[middle]["clock"] < clock:
            low = middle + 1
        else:
            high = middle
    return low


@compile_kernel
def _write_frame(
    frames: RecordArray,
    row: int,
    clock: int,
    players: IntArray,
    coordinates: FloatArray,
    home_sign: int,
    in_play: int,
    possession: int,
) -> None:
    """`coordinates` has every player's x, then every player's y, and then the ball's x, y and z."""
    frame = frames[row]
    count = len(players)
    frame["clock"] = clock
    frame["count"] = count
    frame["home_sign"] = home_sign
    frame["in_play"] = in_play
    frame["possession"] = possession
    for slot in range(count):
        frame["players"][slot] = players[slot]
        x, y = _sanitize_position(coordinates[slot], coordinates[count + slot])
        frame["xy"][slot, 0] = x
        frame["xy"][slot, 1] = y
    frame["ball"][0], frame["ball"][1] = _sanitize_position(coordinates[-3], coordinates[-2])
    frame["ball"][2] = _sanitize_position(coordinates[-1], 0.0)[0]


@compile_kernel
def _sanitize_position(x: float, y: float) -> tuple[float, float]:
    """A position that no stadium could hold counts as unseen."""
    return (x, y) if abs(x) <= MAX_COORDINATE_M and abs(y) <= MAX_COORDINATE_M else (np.nan, np.nan)
