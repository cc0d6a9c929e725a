"""Runs the frame operators in order, and saves and loads what they remember."""

import zlib
from collections.abc import Callable, Collection, Sequence
from operator import itemgetter
from typing import Any, Final

import numpy as np

from touchline.operators.frame_buffer import FrameBuffer
from touchline.operators.frame_operator import FrameOperator, Output, Scope, Values
from touchline.operators.inputs import Frame
from touchline.operators.match import SIDES
from touchline.operators.registry import FRAME_OPERATORS
from touchline.operators.results import FrameResult, TeamWindow
from touchline.operators.settings import Settings

_ENGINE_VALUES: Final = ("frame", "frame_index")


def list_outputs(*scopes: Scope) -> list[Output]:
    outputs = (output for operator in FRAME_OPERATORS for output in operator.outputs)
    return [output for output in outputs if output.scope in scopes]


def select_operators(value_names: Collection[str]) -> list[type[FrameOperator]]:
    """Return the registered operators that computing `value_names` requires, in their order."""
    required_names = set(value_names)
    selected: list[type[FrameOperator]] = []
    for operator in reversed(FRAME_OPERATORS):
        if not required_names.isdisjoint(operator.list_values()):
            selected.insert(0, operator)
            required_names.update(operator.list_inputs())
    return selected


class FramePipeline:
    """`state_version` changes with any operator's layouts or `version`."""

    def __init__(
        self,
        operator_types: Sequence[type[FrameOperator]],
        frame_buffer: FrameBuffer,
        settings: Settings,
    ) -> None:
        _check_order(operator_types)
        self._operators = [
            operator_type(frame_buffer, settings) for operator_type in operator_types
        ]
        self._steps = [
            (operator.process, _build_getter(operator.list_inputs()))
            for operator in self._operators
        ]
        self._summarizers = [
            operator.summarize_window
            for operator in self._operators
            if any(output.scope == "window" for output in operator.outputs)
        ]
        self._stateful = [operator for operator in self._operators if operator.state.itemsize]
        self._output_names = [
            output.name
            for operator in operator_types
            for output in operator.outputs
            if output.scope != "window"
        ]
        layouts = [
            (operator.version, operator.state_dtype.descr, operator.annotation_dtype.descr)
            for operator in operator_types
        ]
        self.state_version = zlib.crc32(repr(layouts).encode())

    def process_frame(self, frame: Frame, frame_index: int) -> FrameResult:
        values: dict[str, Any] = {"frame": frame, "frame_index": frame_index}
        for process, get_inputs in self._steps:
            values |= process(*get_inputs(values))
        result = FrameResult({name: values[name] for name in self._output_names})
        result.windows = ()
        if values.get("begins_second"):
            result.windows = (self._summarize_window(0), self._summarize_window(1))
        return result

    def save_state(self) -> tuple[memoryview, ...]:
        """The states are deflated, since they are mostly zeros."""
        states = (operator.state.tobytes() for operator in self._stateful)
        return tuple(memoryview(zlib.compress(state, level=1)) for state in states)

    def load_state(self, saved_states: Sequence[memoryview]) -> None:
        for operator, saved_state in zip(self._stateful, saved_states, strict=True):
            operator.state[...] = np.frombuffer(zlib.decompress(saved_state), operator.state.dtype)

    def _summarize_window(self, side: int) -> TeamWindow:
        window = TeamWindow(team=SIDES[side])
        for summarize in self._summarizers:
            vars(window).update(summarize(side))
        return window


def _build_getter(names: Sequence[str]) -> Callable[[Values], Sequence[Any]]:
    # `itemgetter` is faster than a comprehension, but returns a tuple only for two or more names.
    if len(names) > 1:
        return itemgetter(*names)
    return lambda values: [values[name] for name in names]


def _check_order(operator_types: Sequence[type[FrameOperator]]) -> None:
    available_names = set(_ENGINE_VALUES)
    for operator in operator_types:
        if missing_names := set(operator.list_inputs()) - available_names:
            raise TypeError(
                f"{operator.__name__} reads {min(missing_names)!r}, which no operator before it "
                "computes"
            )
        if repeated_names := available_names.intersection(operator.list_values()):
            raise TypeError(f"{operator.__name__} computes {min(repeated_names)!r} a second time")
        available_names.update(operator.list_values())
