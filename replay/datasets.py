"""The catalogue of matches in public data sets, and their download.

The URLs name branches whose content may change, so the catalogue pins no checksums.
"""

import shutil
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Final, NamedTuple
from urllib.parse import urlsplit

from kloppy._providers.sportec import get_IDSSE_url

from touchline.operators.errors import InputError
from touchline.replay.io.downloads import ProgressCallback, download_files
from touchline.replay.io.output import Job, check_output, open_output

CREDIT_FILE: Final = "CREDIT.txt"
_METRICA_URL: Final = "https://github.com/metrica-sports/sample-data/raw/master/data"
_SKILLCORNER_URL: Final = "https://github.com/SkillCorner/opendata/raw/master/data/matches"
_METRICA_CSV_FILES: Final = ("RawTrackingData_Home_Team.csv", "RawTrackingData_Away_Team.csv")
_METRICA_FILES: Final = {
    1: _METRICA_CSV_FILES,
    2: _METRICA_CSV_FILES,
    3: ("metadata.xml", "tracking.txt", "events.json"),
}
_A_LEAGUE_IDS: Final = (
    1886347,
    1899585,
    1925299,
    1953632,
    1996435,
    2006229,
    2011166,
    2013725,
    2015213,
    2017461,
)
_BUNDESLIGA_TITLES: Final = {
    "J03WMX": "Köln v Bayern München",
    "J03WN1": "Bochum v Leverkusen",
    "J03WOH": "Düsseldorf v Regensburg",
    "J03WOY": "Düsseldorf v Rostock",
    "J03WPY": "Düsseldorf v Nürnberg",
    "J03WQQ": "Düsseldorf v St. Pauli",
    "J03WR9": "Düsseldorf v Kaiserslautern",
}


class OpenMatch(NamedTuple):
    title: str
    credit: str
    urls: tuple[str, ...]


CATALOGUE: Final = {
    **{
        f"dfl-{match_id.lower()}": OpenMatch(
            f"{title}, 2022/23: tracking and events",
            "DFL; Bassek, Rein, Weber and Memmert 2025, doi:10.1038/s41597-025-04505-y; CC BY 4.0",
            tuple(get_IDSSE_url(match_id, part) for part in ("meta", "event", "tracking")),
        )
        for match_id, title in _BUNDESLIGA_TITLES.items()
    },
    **{
        f"metrica-{game}": OpenMatch(
            "An anonymous match: tracking" + (" and events" if "events.json" in names else ""),
            "Metrica Sports sample data; acknowledge the source in anything public",
            tuple(f"{_METRICA_URL}/Sample_Game_{game}/Sample_Game_{game}_{name}" for name in names),
        )
        for game, names in _METRICA_FILES.items()
    },
    **{
        f"skillcorner-{match_id}": OpenMatch(
            "A-League 2024/25: broadcast tracking",
            "SkillCorner open data; MIT licence",
            tuple(
                f"{_SKILLCORNER_URL}/{match_id}/{match_id}_{name}"
                for name in ("match.json", "tracking_extrapolated.jsonl")
            ),
        )
        for match_id in _A_LEAGUE_IDS
    },
}


def describe_catalogue() -> Iterator[str]:
    """Yield a line for each credit, followed by a line for each of its matches."""
    for credit, entries in groupby(CATALOGUE.items(), lambda entry: entry[1].credit):
        yield credit
        for name, match in entries:
            yield f"  {name:21} {match.title}"


def fetch_match(
    name: str, directory: Path, mirror: str, on_progress: ProgressCallback
) -> OpenMatch:
    """Download the match, unless `directory` has all of it. `mirror` replaces each URL's host."""
    match = CATALOGUE.get(name.lower())
    if match is None:
        raise InputError(f"no open match {name!r}: `touchline fetch` lists them")
    if mirror and urlsplit(mirror).scheme not in ("http", "https"):
        raise InputError(f"--mirror must be an http or https URL; got {mirror!r}")
    urls = {}
    for url in match.urls:
        url_path = urlsplit(url).path
        urls[url_path.rpartition("/")[2]] = mirror.rstrip("/") + url_path if mirror else url
    job = Job("fetch", name.lower())
    file_names = [*urls, CREDIT_FILE]
    if set(check_output(directory, job, file_names)) == set(file_names):
        return match
    with open_output(directory, job) as staging_directory:
        credit_path = staging_directory / CREDIT_FILE
        credit_path.write_text(f"{match.title}\n{match.credit}\n", "utf-8")
        download_files(urls, staging_directory, on_progress)
        for file_name in urls:
            # pooch renames a temporary file, whose mode ignores the umask.
            shutil.copymode(credit_path, staging_directory / file_name)
    return match
