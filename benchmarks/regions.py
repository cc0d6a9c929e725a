"""Times regions, pressure and passing options on single real frames, and times their peers."""

from functools import partial
from typing import get_args

import numpy as np

import touchline
from benchmarks.measure import DATA, get_peak_mb, measure_seconds, run_peer
from touchline.operators.space.grid import build_grid
from touchline.operators.space.motion_models import MotionModel
from touchline.operators.space.pressure import compute_pressure
from touchline.replay.load import load

recording = load(DATA / "koeln-bayern")
player_indices = np.flatnonzero(recording.tracking.on_pitch[0])
xy = recording.tracking.xy[:, player_indices].astype(np.float64)
frames = list(zip(xy[4::10], (xy[4::10] - xy[:-4:10]) / 0.4, strict=True))
is_home = player_indices < len(recording.sheet.home.players)


def compute_all_regions(**options: object) -> None:
    for positions, velocities in frames:
        touchline.dominant_regions(positions, velocities, **options)


clip = xy[3000:3100]
peer = run_peer(
    "floodlight==1.2.0", "floodlight_regions.py", home=clip[:, is_home], away=clip[:, ~is_home]
)
print(f"floodlight, 1 m  {peer['seconds'] * 1e6:8.0f} µs  peak {peer['peak_mb']:.0f} MB")
for model in get_args(MotionModel):
    duration_s = measure_seconds(partial(compute_all_regions, model=model)) / len(frames)
    print(
        f"{model + ', 1 m':15}  {duration_s * 1e6:8.1f} µs  "
        f"{peer['seconds'] / duration_s:.0f} times as fast"
    )
duration_s = measure_seconds(partial(compute_all_regions, cell_m=0.25)) / len(frames)
print(f"fujimura, 0.25 m {duration_s * 1e6:8.1f} µs")

peer_inputs = {"xy": xy[4::100], "velocity": (xy[4::100] - xy[:-4:100]) / 0.4}
sides, grid = (~is_home).astype(np.int64), build_grid(105, 68)
scenes = [(touchline.dominant_regions(*frame), frame[0].copy()) for frame in frames]
unbounded_view = np.empty((0, 3))
duration_s = measure_seconds(
    lambda: [compute_pressure(*scene, sides, (0.0, 0.0), unbounded_view, grid) for scene in scenes]
)
peer = run_peer("unravelsports==1.2.1", "unravel_pressure.py", **peer_inputs)
peer_s = peer["seconds"] * len(frames)
print(
    f"pressure, given the regions: {duration_s / len(frames) * 1e6:.1f} µs, "
    f"{peer_s / duration_s:.0f} times unravelsports"
)
duration_s = measure_seconds(
    lambda: [touchline.completion_probability(*frame, is_home, 5) for frame in frames]
)
peer = run_peer("accessible-space==2.1.0 pandas<3", "accessible_space_options.py", **peer_inputs)
peer_s = peer["seconds"] * len(frames)
print(
    f"ten options: {duration_s / len(frames) * 1e6:.1f} µs, "
    f"{peer_s / duration_s:.0f} times accessible-space"
)
print(f"peak {get_peak_mb():.0f} MB, with the whole recording loaded")
