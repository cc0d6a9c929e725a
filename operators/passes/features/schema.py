"""Declares each feature once, with its kind, unit and description.

The features follow table B.1 of the thesis, with these differences: lengths are in metres and not
millimetres, a player faces the way they move, and no feature reads a frame more than two seconds
after the reception. The *target* of a pass is the team-mate at whom it was aimed. The *receiver* of
a failed pass is its target.
"""

from typing import Annotated, Final, Literal, NamedTuple, get_args, get_type_hints

FeatureKind = Literal["geometric", "sequential", "physiological", "strategic", "identifier"]
PassStage = Literal["kick", "reception", "2 s later"]
Action = Literal["won ball", "kick-off", "throw-in", "corner", "goal kick", "free kick", "unknown"]

# A feature whose unit is "action" holds an index into this tuple.
ACTIONS: Final[tuple[Action, ...]] = get_args(Action)
GEOMETRIC: Final = "geometric"
SEQUENTIAL: Final = "sequential"
PHYSIOLOGICAL: Final = "physiological"
STRATEGIC: Final = "strategic"
IDENTIFIER: Final = "identifier"
BEFORE: Final = "before_"
AFTER: Final = "after_"


# The formatter would spread each declaration over six lines.
# fmt: off
class PassOptionFeatures(NamedTuple):
    """The features of a pass to one team-mate, played or not. The completion model reads them."""

    length_m: Annotated[float, GEOMETRIC, "m",
        "The distance from the passer to the target's position 0.3 s after the kick."]
    forward_share: Annotated[float, GEOMETRIC, "",
        "The component of the pass's direction toward the attacked goal line, from −1 to 1."]
    inward_share: Annotated[float, GEOMETRIC, "",
        "The component of the pass's direction away from the passer's nearer touchline, from −1 "
        "to 1."]
    passer_to_goal_line_m: Annotated[float, GEOMETRIC, "m",
        "The distance from the passer to the attacked goal line."]
    passer_to_touchline_m: Annotated[float, GEOMETRIC, "m",
        "The distance from the passer to the nearer touchline."]
    target_to_goal_line_m: Annotated[float, GEOMETRIC, "m",
        "The distance from the target to the attacked goal line."]
    target_to_touchline_m: Annotated[float, GEOMETRIC, "m",
        "The distance from the target to the nearer touchline."]
    past_offside_line_m: Annotated[float, GEOMETRIC, "m",
        "The distance by which the target is beyond the offside line. It is negative if onside."]
    target_space_m: Annotated[float, GEOMETRIC, "m",
        "The distance from the target to the nearest opponent, up to 30 m."]
    arrival_space_m: Annotated[float, PHYSIOLOGICAL, "m",
        "The distance from the target to the nearest opponent, up to 30 m, once momentum has "
        "carried the players on until the ball arrives."]
    marker_behind: Annotated[float, GEOMETRIC, "",
        "The cosine between the pass and the direction from the target to the nearest opponent: 1 "
        "if that opponent is beyond the target, and −1 if short of the target."]
    marker_closing_mps: Annotated[float, PHYSIOLOGICAL, "m/s",
        "The speed at which the gap between the target and the nearest opponent closes."]
    target_crowd: Annotated[float, GEOMETRIC, "players",
        "The number of opponents within about 8 m of the target, weighted by distance."]
    target_support: Annotated[float, GEOMETRIC, "players",
        "The number of team-mates within about 8 m of the target, weighted by distance."]
    passer_space_m: Annotated[float, GEOMETRIC, "m",
        "The distance from the passer to the nearest opponent, up to 30 m."]
    presser_ahead: Annotated[float, GEOMETRIC, "",
        "The cosine between the pass and the direction from the passer to the nearest opponent: 1 "
        "if that opponent is in the way, and −1 if behind the passer."]
    presser_closing_mps: Annotated[float, PHYSIOLOGICAL, "m/s",
        "The speed at which the gap between the passer and the nearest opponent closes."]
    presser_speed_mps: Annotated[float, PHYSIOLOGICAL, "m/s",
        "The speed of the opponent nearest to the passer."]
    passer_crowd: Annotated[float, GEOMETRIC, "players",
        "The number of opponents within about 8 m of the passer, weighted by distance."]
    passer_support: Annotated[float, GEOMETRIC, "players",
        "The number of team-mates within about 8 m of the passer, weighted by distance."]
    lane_angle_deg: Annotated[float, GEOMETRIC, "°",
        "The smallest angle between the pass and an opponent short of the target, or 90 if there "
        "is none."]
    lane_margin_m: Annotated[float, PHYSIOLOGICAL, "m",
        "The least distance by which an opponent short of the target would miss a 15 m/s pass, up "
        "to 8 m. It is negative if one could intercept."]
    lane_crowd: Annotated[float, GEOMETRIC, "players",
        "The number of opponents within about 2.5 m of the pass's line, weighted by distance."]
    target_receding_mps: Annotated[float, PHYSIOLOGICAL, "m/s",
        "The target's velocity in the direction of the pass."]
    target_crossing_mps: Annotated[float, PHYSIOLOGICAL, "m/s",
        "The target's speed at right angles to the pass."]
    target_run_mps: Annotated[float, PHYSIOLOGICAL, "m/s",
        "The target's velocity toward the attacked goal line."]
    passer_speed_mps: Annotated[float, PHYSIOLOGICAL, "m/s",
        "The passer's speed."]
    passer_along_mps: Annotated[float, PHYSIOLOGICAL, "m/s",
        "The passer's velocity in the direction of the pass."]
    attack_flow_mps: Annotated[float, STRATEGIC, "m/s",
        "The mean velocity of the passer's team toward the attacked goal line."]
    opponents_speed_mps: Annotated[float, STRATEGIC, "m/s",
        "The mean speed of the opponents."]
    team_spread_m: Annotated[float, STRATEGIC, "m",
        "The standard deviation of the positions of the passer's team across the pitch."]
    team_ahead_m: Annotated[float, STRATEGIC, "m",
        "The distance by which the centroid of the passer's team is ahead of the passer."]


class PositionFeatures(NamedTuple):
    """The features of a player who has the ball. The threat model reads them.

    A pass has them for the passer with the prefix `BEFORE`, and for the receiver with `AFTER`.
    """

    to_goal_m: Annotated[float, GEOMETRIC, "m",
        "The distance from {player} to the centre of the attacked goal."]
    off_centre_m: Annotated[float, GEOMETRIC, "m",
        "The distance from {player} to the long axis of the pitch."]
    opponents_to_goal: Annotated[float, GEOMETRIC, "players",
        "The number of opponents in the triangle between {player} and the attacked penalty area's "
        "stretch of the goal line."]
    opponents_to_goal_line: Annotated[float, GEOMETRIC, "players",
        "The number of opponents nearer to the attacked goal line than {player}."]
    teammates_behind: Annotated[float, GEOMETRIC, "players",
        "The number of team-mates nearer to their own goal line than {player}."]
    space_m: Annotated[float, GEOMETRIC, "m",
        "The distance from {player} to the nearest opponent, up to 30 m."]


class KickFeatures(NamedTuple):
    """The other features of a played pass that are known at the kick."""

    half: Annotated[float, IDENTIFIER, "",
        "The period in which the pass was played."]
    time_s: Annotated[float, IDENTIFIER, "s",
        "The time of the kick in its period."]
    player_sequence_id: Annotated[float, IDENTIFIER, "s",
        "The time of the first of the passer's consecutive touches."]
    possession_sequence_id: Annotated[float, IDENTIFIER, "s",
        "The time at which the possession of the passer's team began."]
    play_sequence_id: Annotated[float, IDENTIFIER, "s",
        "The time at which the ball last came into play."]
    player_sequence_index: Annotated[float, SEQUENTIAL, "touches",
        "The number of consecutive touches by the passer, including the kick."]
    possession_sequence_index: Annotated[float, SEQUENTIAL, "touches",
        "The number of touches in the team's possession, including the kick."]
    play_sequence_index: Annotated[float, SEQUENTIAL, "touches",
        "The number of touches since the ball came into play, including the kick."]
    starts_possession: Annotated[float, SEQUENTIAL, "flag",
        "Whether the kick is the first touch of the team's possession."]
    starts_play: Annotated[float, SEQUENTIAL, "flag",
        "Whether the kick is the first touch since the ball came into play."]
    possession_first_action: Annotated[float, SEQUENTIAL, "action",
        "The action with which the team's possession began."]
    play_first_action: Annotated[float, SEQUENTIAL, "action",
        "The action with which the ball last came into play."]
    passer_touches: Annotated[float, SEQUENTIAL, "touches",
        "The number of consecutive touches by the passer before the kick."]
    passer_distance_m: Annotated[float, SEQUENTIAL, "m",
        "The distance that the passer ran with the ball before the kick."]
    passer_possession_s: Annotated[float, SEQUENTIAL, "s",
        "The time for which the passer had the ball before the kick."]
    passer_x_m: Annotated[float, GEOMETRIC, "m",
        "The passer's position along the pitch, from the centre spot toward the attacked goal."]
    passer_y_m: Annotated[float, GEOMETRIC, "m",
        "The passer's position across the pitch, from the centre spot."]
    passer_to_own_goal_line_m: Annotated[float, GEOMETRIC, "m",
        "The distance from the passer to the defended goal line."]
    facing_angle_deg: Annotated[float, GEOMETRIC, "°",
        "The angle from the direction of attack to the direction in which the passer moves."]
    passer_area_m2: Annotated[float, STRATEGIC, "m²",
        "The area of the passer's dominant region at the kick."]
    receiver_area_m2: Annotated[float, STRATEGIC, "m²",
        "The area of the receiver's dominant region at the kick."]
    team_area_m2: Annotated[float, STRATEGIC, "m²",
        "The total area of the dominant regions of the passer's team at the kick."]
    passer_pressure: Annotated[float, PHYSIOLOGICAL, "",
        "The pressure on the passer at the kick, from 0 to 1."]
    supporting_players: Annotated[float, PHYSIOLOGICAL, "players",
        "The number of team-mates who would be first to a pass of some direction and speed."]
    receivable_pass_variation: Annotated[float, PHYSIOLOGICAL, "",
        "The share of sampled pass directions and speeds at which the target is first to the "
        "ball."]


class ReceptionFeatures(NamedTuple):
    """The features that are known once the flight has ended."""

    complete: Annotated[float, SEQUENTIAL, "flag",
        "Whether a team-mate received the pass."]
    ends_possession: Annotated[float, SEQUENTIAL, "flag",
        "Whether the pass failed to reach a team-mate."]
    ends_play: Annotated[float, SEQUENTIAL, "flag",
        "Whether the ball went dead before any player received it."]
    receiver_x_m: Annotated[float, GEOMETRIC, "m",
        "The position along the pitch at which the pass ended, from the centre spot toward the "
        "attacked goal."]
    receiver_y_m: Annotated[float, GEOMETRIC, "m",
        "The position across the pitch at which the pass ended, from the centre spot."]
    pass_distance_m: Annotated[float, GEOMETRIC, "m",
        "The distance from the passer to the end of the pass."]
    pass_speed_mps: Annotated[float, GEOMETRIC, "m/s",
        "The mean speed of the ball from the kick to the end of the pass, at least 1 m/s."]
    pass_angle_deg: Annotated[float, GEOMETRIC, "°",
        "The angle from the direction of attack to the direction of the pass."]
    receiver_angle_deg: Annotated[float, GEOMETRIC, "°",
        "The angle through which the receiver had to turn at the kick to head for the end of the "
        "pass."]
    receiver_to_ball_m: Annotated[float, GEOMETRIC, "m",
        "The distance from the receiver's position at the kick to the end of the pass."]
    reachable_angle_deg: Annotated[float, GEOMETRIC, "°",
        "The total angle of the directions in which the receiver would be first to a pass of this "
        "speed."]
    opponents_to_receiver: Annotated[float, GEOMETRIC, "players",
        "The number of opponents who could have reached the ball on its way."]
    opponents_to_goal_change: Annotated[float, GEOMETRIC, "players",
        "The change in the number of opponents in the triangle to the goal: "
        "`after_opponents_to_goal` minus `before_opponents_to_goal`."]
    opponents_to_goal_line_change: Annotated[float, GEOMETRIC, "players",
        "The change in the number of opponents goal-side of the ball: "
        "`after_opponents_to_goal_line` minus `before_opponents_to_goal_line`."]
    teammates_behind_change: Annotated[float, GEOMETRIC, "players",
        "The change in the number of team-mates behind the ball: `after_teammates_behind` minus "
        "`before_teammates_behind`."]
    opponents_bypassed: Annotated[float, STRATEGIC, "players",
        "The number of opponents who, at the kick, were goal-side of the passer but not of the "
        "end of the pass. It is 0 for a failed pass."]
    lines_broken: Annotated[float, STRATEGIC, "lines",
        "The number of lines that the pass went beyond, where a line is two or more opponents "
        "within 4 m in depth. It is 0 for a failed pass."]
    passer_area_change_m2: Annotated[float, STRATEGIC, "m²",
        "The change in the area of the passer's dominant region during the pass."]
    receiver_area_change_m2: Annotated[float, STRATEGIC, "m²",
        "The change in the area of the receiver's dominant region during the pass."]
    team_area_change_m2: Annotated[float, STRATEGIC, "m²",
        "The change in the total area of the team's dominant regions during the pass."]
    receiver_pressure: Annotated[float, PHYSIOLOGICAL, "",
        "The pressure on the receiver at the end of the pass, from 0 to 1."]
    pressure_change: Annotated[float, PHYSIOLOGICAL, "",
        "The pressure on the receiver at the end of the pass, minus that on the passer at the "
        "kick."]


class PostReceptionFeatures(NamedTuple):
    """The features of the two seconds after the reception. They are 0 for a failed pass."""

    controlled_by_receiver: Annotated[float, PHYSIOLOGICAL, "flag",
        "Whether the receiver touched the ball again, kept it, or passed it to a team-mate."]
    receiver_touches: Annotated[float, SEQUENTIAL, "touches",
        "The number of consecutive touches by the receiver, including the reception."]
    receiver_distance_m: Annotated[float, SEQUENTIAL, "m",
        "The distance that the receiver ran with the ball in the 2 s after the reception."]
    receiver_possession_s: Annotated[float, SEQUENTIAL, "s",
        "The time for which the receiver had the ball in the 2 s after the reception."]
# fmt: on


class Feature(NamedTuple):
    """One row of the feature table."""

    name: str
    known_at: PassStage
    kind: FeatureKind
    unit: str
    description: str


def _list_features(
    group: type, known_at: PassStage, prefix: str = "", player: str = ""
) -> list[Feature]:
    """List the features of `group`, with `player` in place of "{player}" in their descriptions."""
    features = []
    for name, annotation in get_type_hints(group, include_extras=True).items():
        kind, unit, description = annotation.__metadata__
        description = description.format(player=player)
        features.append(Feature(prefix + name, known_at, kind, unit, description))
    return features


FEATURES: Final = (
    *_list_features(PassOptionFeatures, "kick"),
    *_list_features(PositionFeatures, "kick", BEFORE, "the passer at the kick"),
    *_list_features(KickFeatures, "kick"),
    *_list_features(
        PositionFeatures,
        "reception",
        AFTER,
        "the receiver at the reception (for a failed pass, the target at the kick)",
    ),
    *_list_features(ReceptionFeatures, "reception"),
    *_list_features(PostReceptionFeatures, "2 s later"),
)
