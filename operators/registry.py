"""The operators that the engine runs. Adding one to a list here is all the wiring that it needs."""

from typing import Any, Final

from touchline.operators.event_operator import EventOperator
from touchline.operators.formation.operator import FormationOperator
from touchline.operators.frame_fields import FrameFieldsOperator
from touchline.operators.frame_operator import FrameOperator
from touchline.operators.motion.operator import MotionOperator
from touchline.operators.passes.touch_detection import TouchOperator
from touchline.operators.passes.tracker import PassTracker
from touchline.operators.possession import PossessionOperator
from touchline.operators.space.operators import PassingLaneOperator, SpaceOperator
from touchline.operators.teams.shape_operator import TeamShapeOperator
from touchline.operators.teams.window_statistics import WindowStatisticsOperator

# They run in this order, and each may read the values of those above it.
FRAME_OPERATORS: Final[list[type[FrameOperator]]] = [
    FrameFieldsOperator,
    MotionOperator,
    TouchOperator,
    PossessionOperator,
    SpaceOperator,
    PassingLaneOperator,
    WindowStatisticsOperator,
    FormationOperator,
    TeamShapeOperator,
]

EVENT_OPERATORS: Final[list[type[EventOperator[Any, Any]]]] = [
    PassTracker,
]
