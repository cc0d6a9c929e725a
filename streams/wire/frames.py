"""Packs and unpacks a frame's results, as their operators' `Output` declarations say."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Final

from touchline.operators.encodings import ArrayEncoding, DeflatedArray
from touchline.operators.frame_operator import Output
from touchline.operators.frame_pipeline import list_outputs
from touchline.operators.results import FrameResult, TeamWindow

# Compressing costs a tenth of a frame's work, so it is done only if the message could exceed 2 kB.
MAX_UNCOMPRESSED_BYTES: Final = 1750
_COMPRESSION_LEVEL: Final = 6

_FRAME_OUTPUTS: Final = list_outputs("frame", "team", "player")
_DEFLATED: Final = [
    (output.name, output.key, output.encoding)
    for output in _FRAME_OUTPUTS
    if isinstance(output.encoding, DeflatedArray)
]
_UNDEFLATED: Final = [
    (output.name, output.key, output.encoding.pack)
    for output in _FRAME_OUTPUTS
    if not isinstance(output.encoding, DeflatedArray)
]
# A packed window is a list of its team and the positional outputs. If there are other outputs, a
# map of them follows.
_POSITIONAL_OUTPUTS: Final = sorted(
    (output for output in list_outputs("window") if output.wire_position),
    key=lambda output: output.wire_position or 0,
)
_NAMED_OUTPUTS: Final = [output for output in list_outputs("window") if not output.wire_position]


def _locate_shared_fields() -> dict[str, slice]:
    """A team output can share its key with one player output, whose rows then follow its two."""
    outputs_by_key = defaultdict(list)
    for output in _FRAME_OUTPUTS:
        outputs_by_key[output.key].append(output)
    slices = {}
    for first, *others in outputs_by_key.values():
        if not others:
            continue
        scopes = [output.scope for output in (first, *others)]
        if scopes != ["team", "player"] or not isinstance(first.encoding, ArrayEncoding):
            raise TypeError(f"outputs with the scopes {scopes} share the wire key {first.key!r}")
        slices[first.name] = slice(2 * first.encoding.row_bytes)
        slices[others[0].name] = slice(2 * first.encoding.row_bytes, None)
    return slices


_SHARED_FIELD_SLICES: Final = _locate_shared_fields()


def pack_frame(frame: FrameResult) -> dict[str, Any]:
    values = vars(frame)
    fields: dict[str, Any] = {}
    size_bytes = 0
    for name, key, pack in _UNDEFLATED:
        packed = pack(values[name])
        fields[key] = fields[key] + packed if key in fields else packed
        if type(packed) is bytes:
            size_bytes += len(packed)
    for name, key, encoding in _DEFLATED:
        size_bytes += values[name].size
        is_large = frame.windows or size_bytes > MAX_UNCOMPRESSED_BYTES
        fields[key] = encoding.pack(values[name], _COMPRESSION_LEVEL if is_large else 0)
    fields["windows"] = [_pack_window(window) for window in frame.windows]
    return fields


def unpack_frame(fields: Mapping[str, Any]) -> FrameResult:
    """An output that the message lacks, since an earlier release wrote it, is None."""
    frame = FrameResult(windows=tuple(map(unpack_window, fields["windows"])))
    for output in _FRAME_OUTPUTS:
        setattr(
            frame, output.name, unpack_output(output, select_part(output, fields.get(output.key)))
        )
    return frame


def select_part(output: Output, field: Any) -> Any:
    """Return the part of a packed field that belongs to `output`."""
    part = _SHARED_FIELD_SLICES.get(output.name)
    return field if part is None or field is None else field[part]


def unpack_output(output: Output, packed: Any) -> Any:
    return None if packed is None else output.encoding.unpack(packed)


def unpack_window(items: Sequence[Any]) -> TeamWindow:
    window = TeamWindow(team=items[0])
    for output, packed in zip(_POSITIONAL_OUTPUTS, items[1:], strict=False):
        setattr(window, output.name, unpack_output(output, packed))
    named_fields = items[-1] if isinstance(items[-1], dict) else {}
    for output in _NAMED_OUTPUTS:
        setattr(window, output.name, unpack_output(output, named_fields.get(output.key)))
    return window


def _pack_window(window: TeamWindow) -> list[Any]:
    values = vars(window)
    items = [window.team]
    items += (output.encoding.pack(values[output.name]) for output in _POSITIONAL_OUTPUTS)
    if not _NAMED_OUTPUTS:
        return items
    return [
        *items,
        {output.key: output.encoding.pack(values[output.name]) for output in _NAMED_OUTPUTS},
    ]
