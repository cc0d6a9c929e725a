"""The wire format of a team's formations and role names."""

from collections.abc import Sequence
from typing import Any, Final

import numpy as np

from touchline.operators.array_types import FloatArray, RecordArray
from touchline.operators.encodings import Encoding, ScaledNumber
from touchline.operators.jit import compile_kernel
from touchline.operators.results import PHASES, Formation

# A role has its mean in centimetres, its standard deviations in decimetres and their correlation
# in hundredths.
_ROLE_DTYPE: Final = np.dtype(
    [("x", "<i2"), ("y", "<i2"), ("x_sd", "u1"), ("y_sd", "u1"), ("correlation", "i1")]
)
_CONFIDENCE: Final = ScaledNumber(100)


class RoleNamesEncoding(Encoding):
    description = "names joined by spaces"

    def pack(self, value: Sequence[str]) -> str:
        return " ".join(value)

    def unpack(self, packed: str) -> tuple[str, ...]:
        return tuple(packed.split())


class FormationsEncoding(Encoding):
    description = (
        "for each: phase (0 all play, 1 in possession, 2 out of possession), name, confidence "
        "× 100, seconds covered × 10, and 7 bytes a role (int16 x and y in cm, uint8 standard "
        "deviations in dm, int8 correlation × 100)"
    )

    def pack(self, value: Sequence[Formation]) -> list[tuple[Any, ...]]:
        return [
            (
                PHASES.index(formation.phase),
                formation.name,
                _CONFIDENCE.pack(formation.confidence),
                round(formation.covered_s * 10),
                _pack_roles(formation.roles).tobytes(),
            )
            for formation in value
        ]

    def unpack(self, packed: Sequence[Sequence[Any]]) -> tuple[Formation, ...]:
        return tuple(
            Formation(
                PHASES[phase],
                name,
                _CONFIDENCE.unpack(confidence),
                covered_tenths / 10,
                _unpack_roles(np.frombuffer(roles, _ROLE_DTYPE)),
            )
            for phase, name, confidence, covered_tenths, roles in packed
        )


@compile_kernel
def _pack_roles(roles: FloatArray) -> RecordArray:
    packed = np.empty(len(roles), _ROLE_DTYPE)
    for index, (x, y, xx, xy, yy) in enumerate(roles):
        x_sd = np.sqrt(max(xx, 0.0))
        y_sd = np.sqrt(max(yy, 0.0))
        correlation = xy / (x_sd * y_sd + 1e-9)
        packed[index]["x"] = round(x * 100)
        packed[index]["y"] = round(y * 100)
        packed[index]["x_sd"] = min(255, round(x_sd * 10))
        packed[index]["y_sd"] = min(255, round(y_sd * 10))
        packed[index]["correlation"] = round(100 * min(max(correlation, -1.0), 1.0))
    return packed


def _unpack_roles(packed: RecordArray) -> FloatArray:
    x_sd = packed["x_sd"].astype(np.float64)
    y_sd = packed["y_sd"].astype(np.float64)
    covariance = np.rint(x_sd * y_sd * packed["correlation"] / 100)
    return np.array([packed["x"], packed["y"], x_sd * x_sd, covariance, y_sd * y_sd]).T / 100
