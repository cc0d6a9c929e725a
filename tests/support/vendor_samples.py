"""The vendor sample files that kloppy and the Common Data Format validator install."""

from importlib.util import find_spec
from pathlib import Path

KLOPPY_FILES = Path(find_spec("kloppy").origin).parent / "tests" / "files"
CDF_FILES = Path(find_spec("cdf").origin).parent / "files"

SAMPLES = {
    "tracab dat": "tracab_meta.xml tracab_raw.dat",
    "tracab json": "tracab_meta.json tracab_raw.json",
    "tracab bare": "tracab_meta_3.xml tracab_raw.dat",
    "secondspectrum": "second_spectrum_fake_metadata.* second_spectrum_fake_data.jsonl",
    "skillcorner": "skillcorner_meta_data.json skillcorner_v3_raw_data.jsonl",
    "sportec tracking": "sportec_meta.xml sportec_positional_w_referee.xml",
    "statsperform tracking": "statsperform_tracking_ma1.xml statsperform_tracking_ma25.txt",
    "metrica csv": "metrica_home.csv metrica_away.csv",
    "metrica epts": "epts_metrica_metadata.xml epts_metrica_tracking.txt",
    "pff": "pff_*10517*",
    "hawkeye": "hawkeye_2_46* hawkeye_meta.json",
    "signality": "signality_*",
    "opta": "opta_f7.xml opta_f24.xml",
    "statsbomb": "statsbomb_event.json statsbomb_lineup.json",
    "sportec events": "sportec_meta.xml sportec_events.xml",
    "statsperform events": "statsperform_event_ma?.json",
    "metrica events": "epts_metrica_metadata.xml metrica_events.json",
    "wyscout 2": "wyscout_events_v2.json",
    "wyscout 3": "wyscout_events_v3.json",
}


def link_samples(directory, *samples):
    """Create symbolic links in `directory` to the files of `samples`, and return it."""
    directory.mkdir(exist_ok=True)
    for pattern in " ".join(SAMPLES[sample] for sample in samples).split():
        for path in KLOPPY_FILES.glob(pattern):
            (directory / path.name).symlink_to(path)
    return directory
