"""The interface of an operator that runs on every frame. `docs/architecture.md` has an example."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from touchline.operators.array_types import RecordArray
from touchline.operators.encodings import Encoding
from touchline.operators.frame_buffer import FrameBuffer
from touchline.operators.settings import Settings

# An output has one value for the frame, a row for each team or for each player on the pitch, or
# one value for each team once a second.
Scope = Literal["frame", "team", "player", "window"]
Values = Mapping[str, Any]


@dataclass(frozen=True)
class Output:
    """The one declaration of a result, from which its wire field, JSON, columns and docs follow.

    `columns` names its cells in the table of its scope, and defaults to one column called `name`.
    `wire_key` defaults to `name`. The window outputs of the first release have a `wire_position`
    instead.
    """

    name: str
    scope: Scope
    encoding: Encoding
    unit: str
    description: str
    _: KW_ONLY
    columns: tuple[str, ...] | None = None
    wire_key: str | None = None
    wire_position: int | None = None

    @property
    def column_names(self) -> tuple[str, ...]:
        return (self.name,) if self.columns is None else self.columns

    @property
    def key(self) -> str:
        return self.wire_key or self.name


class FrameOperator:
    """Computes results from one frame and the frames before it.

    A subclass defines `process`, whose parameters are named after what it reads: `frame`,
    `frame_index`, or a value of an operator that is registered before it. `process` returns its
    `outputs`, except those of the window, and its `intermediates`, by name.

    Everything that it remembers must be in `state`, which is one record of `state_dtype`, or in
    `annotations`, which has a record of `annotation_dtype` for each frame. Both start as zeros and
    are saved in checkpoints. Increase `version` when their meaning changes but their layout does
    not, and older checkpoints are rebuilt from their frames.
    """

    outputs: ClassVar[tuple[Output, ...]] = ()
    intermediates: ClassVar[tuple[str, ...]] = ()  # Later operators can read these unpublished.
    state_dtype: ClassVar[np.dtype[np.void]] = np.dtype([])
    annotation_dtype: ClassVar[np.dtype[np.void]] = np.dtype([])
    version: ClassVar[int] = 1

    process: Callable[..., Values]

    def __init__(self, frame_buffer: FrameBuffer, settings: Settings) -> None:
        self.frame_buffer = frame_buffer
        self.state: RecordArray = np.zeros(1, self.state_dtype)
        if self.annotation_dtype.itemsize:
            frame_buffer.allocate_annotations(self.annotation_dtype)

    @classmethod
    def list_inputs(cls) -> list[str]:
        return list(inspect.signature(cls.process).parameters)[1:]

    @classmethod
    def list_values(cls) -> list[str]:
        frame_outputs = (output.name for output in cls.outputs if output.scope != "window")
        return [*frame_outputs, *cls.intermediates]

    @property
    def annotations(self) -> RecordArray:
        """The array is replaced as the match grows, so it must not be kept between frames."""
        return self.frame_buffer.annotations[self.annotation_dtype]

    def summarize_window(self, side: int) -> Values:
        """Return the window outputs of home (0) or away (1). It is called once a second."""
        return {}
