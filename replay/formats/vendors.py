"""The registry of vendor formats: the signatures that identify their files, and their readers."""

import re
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from io import BytesIO
from pathlib import Path
from typing import Any, Final, Literal, NamedTuple

import msgspec

from touchline.replay.formats.cdf import read_cdf_events, read_cdf_tracking
from touchline.replay.io.files import read_bytes, read_prefix
from touchline.replay.recording import Recording

HEADER_BYTES: Final = 65_536
DataKind = Literal["tracking", "events"]


class FileSignature(NamedTuple):
    """Identifies a file whose first HEADER_BYTES match all of `patterns`."""

    name: str
    patterns: tuple[str, ...]
    cardinality: Literal["one", "several", "optional"] = "one"


class Vendor(NamedTuple):
    provider: str
    kind: DataKind
    signatures: tuple[FileSignature, ...]  # The first identifies the data file.
    read: Callable[..., Recording]  # This takes one argument for each signature.


def _read_complete_lines(path: Path) -> BytesIO:
    """Return the file's content, without a last line that is still being written."""
    content = read_bytes(path)
    if content.endswith((b"\n", b"\r")) or re.match(rb"\s*[\[<]", content):
        return BytesIO(content)
    tail_lines = filter(bytes.strip, content[-2 * HEADER_BYTES :].split(b"\n"))
    *_, previous_line, last_line = (b"", b"", *tail_lines)
    if last_line.startswith(b"{"):
        is_complete = last_line.count(b"{") == last_line.count(b"}")
    else:
        is_complete = not previous_line or _count_fields(previous_line) == _count_fields(last_line)
    return BytesIO(content if is_complete else content[: -len(last_line)])


def _count_fields(line: bytes) -> tuple[int, int]:
    """Return the number of colons in `line`, and the number of commas after the last colon."""
    return line.count(b":"), line.rpartition(b":")[2].count(b",")


def _load_with_kloppy(loader: str, *arguments: Any, **options: Any) -> Recording:
    """Call the function that `loader` names, such as "tracab.load", and convert its dataset."""
    # kloppy is slow to import.
    from touchline.replay.formats.kloppy_dataset import convert_dataset

    module_name, function_name = loader.split(".")
    load_dataset = getattr(import_module(f"kloppy.{module_name}"), function_name)
    # Requesting the vendor's coordinates saves kloppy from converting each point in Python.
    options = {"coordinates": module_name} | options
    return convert_dataset(load_dataset(*arguments, **options))


def _read_metrica_csv(home_path: Path, away_path: Path) -> Recording:
    recording = _load_with_kloppy(
        "metrica.load_tracking_csv",
        _read_complete_lines(home_path),
        _read_complete_lines(away_path),
    )
    # Metrica's origin is the top left. kloppy flips y, but still reports that origin.
    recording.tracking.xy[..., 1] *= -1
    recording.tracking.ball[:, 1] *= -1
    return recording


def _read_second_spectrum(data: Path, xml_meta: Path | None, json_meta: Path | None) -> Recording:
    lines = _read_complete_lines(data)
    return _load_with_kloppy("secondspectrum.load", xml_meta or json_meta, lines, json_meta)


def _read_tracab(data: Path, meta: Path) -> Recording:
    is_json = b"FrameData" in read_prefix(data, 100)
    return _load_with_kloppy("tracab.load", meta, data if is_json else _read_complete_lines(data))


def _add_kit_colours(recording: Recording, meta: Path, pattern: str) -> Recording:
    """Read the shirt colours, which kloppy drops, from the file `meta`.

    `pattern` matches the text before a colour, and has SIDE where the team's side is named.
    """
    text = read_prefix(meta, 4 * HEADER_BYTES).decode(errors="replace")
    sheet = recording.sheet
    for side, side_pattern in (("home", "home"), ("away", "(?:away|guest)")):
        if match := re.search(pattern.replace("SIDE", side_pattern) + "(#[0-9A-Fa-f]{6})", text):
            team = msgspec.structs.replace(getattr(sheet, side), colour=match[1])
            sheet = msgspec.structs.replace(sheet, **{side: team})
    return replace(recording, sheet=sheet)


_SPORTEC_KIT_PATTERN: Final = r'<Team (?=[^>]*Role="SIDE")[^>]*PlayerShirtMainColor="'
_SPORTEC_META: Final = FileSignature("match information", ("<MatchInformation",))
_EPTS_META: Final = FileSignature("EPTS metadata", ("<GlobalConfig", "<Metadata"))
_MA1_META: Final = FileSignature(
    "MA1 metadata", ("matchInfo", r"""["<]lineUp""", r"\A(?!.*qualifierId)")
)
_CDF_META: Final = FileSignature("meta", ('"kickoff_time"', '"periods"', '"jersey_number"'))

VENDORS: Final = (
    Vendor(
        "cdf",
        "tracking",
        (
            FileSignature("tracking", ('"frame_id"', '"teams"', r'\A(?!.*"(?:limbs|landmarks)")')),
            _CDF_META,
        ),
        lambda data, meta: read_cdf_tracking(_read_complete_lines(data), meta),
    ),
    Vendor(
        "cdf",
        "events",
        (FileSignature("events", ('"is_synced"', '"event"')), _CDF_META),
        lambda data, meta: read_cdf_events(_read_complete_lines(data), meta),
    ),
    Vendor(
        "hawkeye",
        "tracking",
        (
            FileSignature("centroids", ('"heId"', '"jerseyNumber"'), "several"),
            FileSignature("ball samples", ('"heId"', r'"ball"\s*:\s*\['), "several"),
            FileSignature("metadata", ('"KickOffTime"|<kickOffTime',), "optional"),
        ),
        lambda players, ball, meta: _load_with_kloppy("hawkeye.load", ball, players, meta),
    ),
    Vendor(
        "metrica",
        "tracking",
        (
            FileSignature("home tracking", (r"\A,,,Home,",)),
            FileSignature("away tracking", (r"\A,,,Away,",)),
        ),
        _read_metrica_csv,
    ),
    Vendor(
        "metrica",
        "tracking",
        (FileSignature("EPTS tracking", (r"\A\d+:(?:-?[01]\.\d+|NaN),",)), _EPTS_META),
        lambda data, meta: _load_with_kloppy(
            "metrica.load_tracking_epts", meta, _read_complete_lines(data)
        ),
    ),
    Vendor(
        "metrica",
        "events",
        (FileSignature("events", ('"subtypes"', '"from"')), _EPTS_META),
        lambda data, meta: _load_with_kloppy("metrica.load_event", data, meta),
    ),
    Vendor(
        "opta",
        "events",
        (FileSignature("F24", ("<Games", "type_id=")), FileSignature("F7", ("<SoccerFeed",))),
        lambda data, meta: _load_with_kloppy("opta.load", meta, data),
    ),
    Vendor(
        "pff",
        "tracking",
        (
            FileSignature("tracking", ('"periodElapsedTime"',)),
            FileSignature("metadata", ('"homeTeamKit"',)),
            FileSignature(
                "rosters", ('"positionGroupType"', '"shirtNumber"', r'\A(?!.*"frameNum")')
            ),
        ),
        lambda data, meta, rosters: _add_kit_colours(
            _load_with_kloppy("pff.load_tracking", meta, rosters, _read_complete_lines(data)),
            meta,
            r'"SIDETeamKit"[^}]*"primaryColor":\s*"',
        ),
    ),
    Vendor(
        "secondspectrum",
        "tracking",
        (
            FileSignature("tracking", ('"frameIdx"', '"gameClock"')),
            FileSignature("XML metadata", ("<MetaData", "iFrameRateFps"), "optional"),
            FileSignature("JSON metadata", ('"ssiId"', '"fps"'), "optional"),
        ),
        _read_second_spectrum,
    ),
    Vendor(
        "signality",
        "tracking",
        (
            FileSignature("raw data", ('"utc_time"', '"match_time"'), "several"),
            FileSignature("metadata", ('"team_home_players"',)),
            FileSignature("venue information", ('"pitch_size"', '"reference_landmarks"')),
        ),
        lambda data, meta, venue: _load_with_kloppy("signality.load", meta, data, venue),
    ),
    Vendor(
        "skillcorner",
        "tracking",
        (
            FileSignature("tracking", ('"possession"', '"frame"', '"(?:player_)?data"')),
            FileSignature("match data", ('"home_team_score"', '"trackable_object"')),
        ),
        lambda data, meta: _add_kit_colours(
            _load_with_kloppy(
                "skillcorner.load", meta, _read_complete_lines(data), include_empty_frames=True
            ),
            meta,
            r'(?s)"SIDE_team_kit".*?"jersey_color":\s*"',
        ),
    ),
    Vendor(
        "sportec",
        "tracking",
        (FileSignature("positions", ("<PutDataRequest", "<Positions")), _SPORTEC_META),
        lambda data, meta: _add_kit_colours(
            _load_with_kloppy("sportec.load_tracking", meta, data), meta, _SPORTEC_KIT_PATTERN
        ),
    ),
    Vendor(
        "sportec",
        "events",
        (FileSignature("events", ("<PutDataRequest", "<Event ")), _SPORTEC_META),
        lambda data, meta: _add_kit_colours(
            _load_with_kloppy("sportec.load_event", data, meta), meta, _SPORTEC_KIT_PATTERN
        ),
    ),
    Vendor(
        "statsbomb",
        "events",
        (
            FileSignature("events", ('"play_pattern"',)),
            FileSignature("line-ups", ('"team_name"', '"lineup"')),
        ),
        lambda data, meta: _load_with_kloppy("statsbomb.load", data, meta),
    ),
    Vendor(
        "statsperform",
        "tracking",
        (FileSignature("MA25", (r"\A\d+;\d+,\d+,\d+:",)), _MA1_META),
        lambda data, meta: _load_with_kloppy(
            "statsperform.load_tracking",
            meta,
            _read_complete_lines(data),
            coordinates="sportvu",
            pitch_length=105,
            pitch_width=68,
        ),
    ),
    Vendor(
        "statsperform",
        "events",
        (FileSignature("MA3", ("matchInfo", "qualifierId")), _MA1_META),
        lambda data, meta: _load_with_kloppy(
            "statsperform.load_event", meta, data, coordinates="opta"
        ),
    ),
    Vendor(
        "tracab",
        "tracking",
        (
            FileSignature("tracking", (r'\A\d+:-?\d+,\d+,-?\d+,-?\d+,-?\d+,|"FrameData"',)),
            FileSignature("metadata", ("<(?:Tracab|Opta)MetaData|Phase1StartFrame",)),
        ),
        _read_tracab,
    ),
    Vendor(
        "wyscout",
        "events",
        (FileSignature("events", ('"matchPeriod"',)),),
        lambda data: _load_with_kloppy("wyscout.load", data),
    ),
)
