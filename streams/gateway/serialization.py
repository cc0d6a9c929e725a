"""Converts results to the JSON that the gateway's clients receive."""

from typing import Any, Final

import msgspec

from touchline.operators.results import EventResult, FrameResult, TeamWindow
from touchline.streams.wire.results import ResultMessage, get_result_kind

JsonObject = dict[str, Any]


def _convert_object(value: Any) -> Any:
    return vars(value) if isinstance(value, TeamWindow) else value.tolist()


_ENCODER: Final = msgspec.json.Encoder(enc_hook=_convert_object)


def encode_json(content: object) -> bytes:
    """Encode `content`, which may contain structs and NumPy arrays. NaN becomes null."""
    return _ENCODER.encode(content)


def serialize_result(result: ResultMessage) -> JsonObject:
    """Return the `kind` and the fields of `result`, except its `fields_not_in_json`."""
    fields = vars(result) if isinstance(result, FrameResult) else msgspec.structs.asdict(result)
    fields = fields | {"kind": get_result_kind(result)}
    if isinstance(result, EventResult):
        for name in result.fields_not_in_json:
            del fields[name]
    return fields
