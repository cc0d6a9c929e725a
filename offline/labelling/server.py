"""Serves each pass as a clip, least certain first, and saves each rating as it is submitted."""

from pathlib import Path
from typing import Final

import msgspec
import numpy as np
import polars as pl
from aiohttp import web

from touchline.offline.training.labels import check_appendable, read_ratings, save_rating
from touchline.operators.errors import InputError
from touchline.operators.match import compute_clock_ms
from touchline.operators.passes.rating.rule import SCALES
from touchline.operators.results import Pass
from touchline.replay.recording import Recording
from touchline.streams.gateway.http.request_utils import create_json_response

CLIP_MARGIN_S: Final = 2.0  # A clip starts this long before the kick, and ends this long after.
_PAGE_DIRECTORY: Final = Path(__file__).with_name("page")


class _RatingRequest(msgspec.Struct):
    event_id: str
    rating: str


class LabellingServer:
    def __init__(
        self, recording: Recording, passes: list[Pass], output_path: Path, rater: str, scale: int
    ) -> None:
        rated_passes = sorted(
            (pass_ for pass_ in passes if pass_.rating), key=lambda pass_: pass_.certainty or 0
        )
        if not rated_passes:
            raise InputError(f"match {recording.match_id!r} has no pass with tracking to show")
        if output_path.suffix.lower() != ".csv":
            raise InputError(f"ratings are saved as CSV, so {output_path} must end in .csv")
        self._recording = recording
        self._output_path = output_path
        self._rater = rater
        self._rating_names = SCALES[scale]
        self._pass_by_event_id = {pass_.event_id: pass_ for pass_ in rated_passes}
        output_path.parent.mkdir(parents=True, exist_ok=True)
        check_appendable(output_path)

    def build_routes(self) -> list[web.AbstractRouteDef]:
        return [
            web.get("/", self._serve_page),
            web.get("/api/queue", self._serve_queue),
            web.get("/api/clip", self._serve_clip),
            web.post("/api/ratings", self._handle_rating),
            web.static("/page", _PAGE_DIRECTORY),
        ]

    def _read_saved_ratings(self) -> dict[str, str]:
        """Return this rater's ratings of this match, by event id."""
        if not self._output_path.exists():
            return {}
        match_id = self._recording.match_id
        ratings = read_ratings(self._output_path).filter(
            pl.col("match_id").fill_null(match_id) == match_id, rater=self._rater
        )
        return dict(ratings["event_id", "rating"].rows())

    async def _serve_page(self, request: web.Request) -> web.StreamResponse:
        return web.FileResponse(_PAGE_DIRECTORY / "index.html")

    async def _serve_queue(self, request: web.Request) -> web.StreamResponse:
        # The model's ratings are not sent, because they would bias the rater.
        return create_json_response(
            {
                "sheet": self._recording.sheet,
                "scale": self._rating_names,
                "passes": list(self._pass_by_event_id),
                "given": self._read_saved_ratings(),
            }
        )

    async def _serve_clip(self, request: web.Request) -> web.StreamResponse:
        event_id = request.query.get("event_id", "")
        pass_ = self._pass_by_event_id.get(event_id)
        if pass_ is None:
            raise web.HTTPNotFound(text=f"no pass has the event_id {event_id!a}")
        reception_s = pass_.reception_s or pass_.kick_s + CLIP_MARGIN_S
        start_ms = compute_clock_ms(pass_.period, pass_.kick_s - CLIP_MARGIN_S)
        stop_ms = compute_clock_ms(pass_.period, reception_s + CLIP_MARGIN_S + 0.001)
        tracking = self._recording.tracking
        clip = tracking[slice(*np.searchsorted(tracking.clocks, [start_ms, stop_ms]))]
        positions = np.where(clip.on_pitch[..., None], clip.xy, np.nan)
        period = next(period for period in self._recording.periods if period.period == pass_.period)
        return create_json_response(
            {
                "period": pass_.period,
                "kick_s": pass_.kick_s,
                "player_id": pass_.player_id,
                "team": pass_.team,
                "attacks_right": period.get_attack_sign(pass_.team or "away") > 0,
                "time_s": clip.time_s.tolist(),
                "xy": positions.astype(float).round(2).tolist(),
                "ball": clip.ball.astype(float).round(2).tolist(),
            }
        )

    async def _handle_rating(self, request: web.Request) -> web.StreamResponse:
        try:
            body = msgspec.json.decode(await request.read(), type=_RatingRequest)
            if body.event_id not in self._pass_by_event_id:
                raise InputError(f"no pass has the event_id {body.event_id!a}")
            if body.rating not in self._rating_names:
                raise InputError(
                    f"rating must be one of {', '.join(self._rating_names)}; got {body.rating!a}"
                )
            save_rating(
                self._output_path, self._recording.match_id, body.event_id, self._rater, body.rating
            )
        except (msgspec.MsgspecError, InputError, OSError) as error:
            raise web.HTTPBadRequest(text=str(error)) from error
        return web.Response(status=204)
