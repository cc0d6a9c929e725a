import gzip
import lzma
import shutil

import numpy as np
import pytest
from kloppy import sportec

from tests.support.matches import assert_same_recording
from tests.support.vendor_samples import CDF_FILES, KLOPPY_FILES, SAMPLES, link_samples
from touchline import InputError, analyse, load
from touchline.cli import app


def run_command(*arguments):
    app([*map(str, arguments)], standalone_mode=False)


@pytest.mark.parametrize("sample", SAMPLES)
def test_vendor_sample_is_detected_and_analysed(tmp_path, sample):
    recording = load(link_samples(tmp_path, sample))
    assert recording.source.startswith(sample.split()[0])
    tables = analyse(recording)
    if recording.events is None:
        assert len(tables["space"]) == recording.tracking.on_pitch.sum() > 0
        assert 5 < np.nanmax(np.abs(recording.tracking.xy[..., 0])) < 60
        return
    assert set(tables["passes"]["unrated_reason"]) == {"no_tracking"}
    is_rightward = {period.period: period.home_attacks == "right" for period in recording.periods}
    for goal in (event for event in recording.events if event.outcome == "goal"):
        assert (goal.x > 0) == (is_rightward[goal.period] == (goal.team == "home"))


@pytest.mark.parametrize(
    ("sample", "side", "number", "expected_xy"),
    [
        ("tracab dat", "away", 19, (-19.47, 20.2)),
        ("metrica csv", "home", 1, ((0.32648 - 0.5) * 105, (0.5 - 0.65322) * 68)),
        ("statsperform tracking", "home", 9, (52.803 - 52.5, 34 - 23.617)),
    ],
)
def test_position_equals_the_value_in_the_file(tmp_path, sample, side, number, expected_xy):
    recording = load(link_samples(tmp_path, sample), rate_hz=0)
    numbers = [player.number for player in getattr(recording.sheet, side).players]
    squad_xy = recording.tracking.xy[0, recording.sheet.get_squad_slice(side)]
    assert squad_xy[numbers.index(number)] == pytest.approx(expected_xy, abs=1e-3)


@pytest.mark.parametrize("version", sorted(path.name for path in CDF_FILES.glob("v*")))
def test_official_cdf_sample_is_loaded(version):
    recording = load(CDF_FILES / version / "sample")
    assert recording.tracking.xy[0, 0, 0] == 23.5
    corner = recording.events[0]
    assert (corner.type, corner.time_s, corner.outcome) == ("corner", 1830, "complete")


@pytest.fixture(scope="module")
def xml_directory(data):
    return data / "vendor/dfl-xml"


@pytest.fixture(scope="module")
def xml_recording(xml_directory):
    return load(xml_directory, rate_hz=0)


def test_vendor_xml_has_the_positions_of_the_plain_tables(data, xml_recording):
    plain = load(data / "koeln-bayern", rate_hz=0)
    index_by_id = plain.sheet.index_by_id
    player_indexes = [index_by_id[player.id] for player in xml_recording.sheet.players]
    # The plain tables were published rotated by 180 degrees, so that home attacks right.
    expected_xy = -plain.tracking.xy[:376, player_indexes]
    np.testing.assert_array_equal(xml_recording.tracking.xy[::2], expected_xy)
    assert xml_recording.periods[0].home_attacks == "left"
    assert plain.periods[0].home_attacks == "right"
    assert xml_recording.sheet.away.colour == plain.sheet.away.colour


def test_converted_tables_equal_the_vendor_files(xml_directory, xml_recording, tmp_path):
    run_command("convert", xml_directory, "--out", tmp_path)
    assert_same_recording(load(tmp_path, rate_hz=0), xml_recording)


def test_archive_equals_its_directory(xml_directory, xml_recording, tmp_path):
    archive = shutil.make_archive(tmp_path / "match", "zip", xml_directory)
    assert_same_recording(load(archive, rate_hz=0), xml_recording)


def test_kloppy_datasets_equal_the_vendor_files(xml_directory, xml_recording):
    tracking = sportec.load_tracking(xml_directory / "info.xml", xml_directory / "positions.xml")
    events = sportec.load_event(xml_directory / "events.xml", xml_directory / "info.xml")
    recording = load(tracking, events, rate_hz=0)
    np.testing.assert_allclose(recording.tracking.xy, xml_recording.tracking.xy, atol=1e-3)
    assert recording.events == xml_recording.events


def test_compressed_renamed_and_truncated_files_are_loaded(tmp_path):
    expected = load(link_samples(tmp_path / "original", "tracab dat"), rate_hz=0)
    directory = tmp_path / "modified"
    directory.mkdir()
    truncated = (KLOPPY_FILES / "tracab_raw.dat").read_bytes().strip()[:-300]
    metadata = (KLOPPY_FILES / "tracab_meta.xml").read_bytes()
    (directory / "b.gz").write_bytes(gzip.compress(truncated))
    (directory / "a.xml.xz").write_bytes(lzma.compress(metadata))
    np.testing.assert_array_equal(load(directory, rate_hz=0).tracking.xy, expected.tracking.xy[:-1])


def test_directory_with_two_vendors_requires_provider(tmp_path):
    link_samples(tmp_path, "tracab dat", "metrica csv")
    with pytest.raises(InputError, match="--provider"):
        load(tmp_path)
    assert load(tmp_path, provider="tracab").source == "tracab tracking"


def test_missing_metadata_is_an_error(tmp_path):
    link_samples(tmp_path, "tracab dat", "metrica csv")
    (tmp_path / "tracab_meta.xml").unlink()
    with pytest.raises(InputError, match="needs its metadata"):
        load(tmp_path, provider="tracab")


def test_events_of_another_match_are_rejected(tmp_path):
    with pytest.raises(InputError, match="do not fit the tracking"):
        load(link_samples(tmp_path, "statsperform tracking", "wyscout 2"))


def test_events_appended_to_the_file_are_kept(data):
    recording = load(data / "vendor/dfl-events")
    assert sum(event.is_pass for event in recording.events) == 891
    assert recording.warnings == ()


def test_inspect_prints_a_summary_and_draws_a_frame(xml_directory, tmp_path, capsys):
    run_command("inspect", xml_directory, "--draw", tmp_path / "frame.svg")
    output = capsys.readouterr().out
    assert "751 frames at 25 Hz" in output
    assert "period 1  home attacks left" in output
    assert (tmp_path / "frame.svg").read_text().startswith("<?xml")
