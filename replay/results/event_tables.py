"""Builds the tables of the results that depend on events."""

from collections.abc import Sequence
from typing import Any, get_args

import msgspec
import polars as pl

from touchline.operators.passes.features.schema import FEATURES
from touchline.operators.results import Alternative, EventResult, Pass
from touchline.replay.results.output_tables import COLUMN_TYPES


def build_event_table(
    result_type: type[EventResult], results: Sequence[EventResult]
) -> pl.DataFrame:
    """The table has a column for each field of `result_type`. A tuple of texts is joined."""
    schema = {
        field.name: _get_column_type(field.type)
        for field in msgspec.structs.fields(result_type)
        if field.name not in result_type.fields_not_in_table
    }
    rows = [[_to_cell(getattr(result, name)) for name in schema] for result in results]
    return pl.DataFrame(rows, schema, orient="row")


def build_pass_options_table(passes: Sequence[Pass]) -> pl.DataFrame:
    rows = [(result.event_id, *option) for result in passes for option in result.options]
    id_columns = dict.fromkeys(("event_id", "player_id"), pl.String)
    number_columns = dict.fromkeys(Alternative._fields[1:], pl.Float64)
    return pl.DataFrame(rows, id_columns | number_columns, orient="row")


def build_pass_features_table(passes: Sequence[Pass]) -> pl.DataFrame:
    rows = [
        {"event_id": result.event_id, **result.features} for result in passes if result.features
    ]
    feature_columns = {feature.name: pl.Float64 for feature in FEATURES}
    return pl.DataFrame(rows, {"event_id": pl.String, **feature_columns})


def _get_column_type(annotation: Any) -> type[pl.DataType]:
    members = get_args(annotation) or (annotation,)
    return next((COLUMN_TYPES[member] for member in members if member in COLUMN_TYPES), pl.String)


def _to_cell(value: object) -> object:
    return ("; ".join(value) or None) if isinstance(value, tuple) else value
