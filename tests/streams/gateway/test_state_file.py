"""Tests the --state file, and the gateway's behaviour while that file cannot be written."""

import errno
import json
import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.gateway_server import GatewayServer
from tests.support.processes import fetch_text
from touchline.operators.errors import TouchlineError
from touchline.streams.gateway.state.control_state import ControlState, StateStore

SAVE_FAILING_METRIC = "\ntouchline_gateway_state_save_failing"


def write_to_full_disk(path, content):
    with path.open("wb") as file:
        file.write(content[:10])
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_full_disk_is_reported_and_saving_resumes(gateway, page, tmp_path, monkeypatch, caplog):
    state_path = tmp_path / "state.json"
    notice = page.get_by_role("alert")
    gateway.update_settings(delay_s=1)
    saved_content = state_path.read_bytes()
    page.goto(gateway.url)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_to_full_disk)
        expected_error = f"cannot write --state {state_path}: No space left on device"
        assert gateway.update_settings(delay_s=2)["save_error"] == expected_error
        assert gateway.call("api/take/space")["on_air"] == ["space"]
        expect(notice).to_contain_text(expected_error)
        expect(page.locator(".panel.space")).to_be_visible()
        assert f"{SAVE_FAILING_METRIC} 1.0" in fetch_text(f"{gateway.url}metrics")
        assert state_path.read_bytes() == saved_content
    expect(notice).to_be_hidden()
    assert StateStore(state_path).get_control_state("match").setup.delay_s == 2
    assert f"{SAVE_FAILING_METRIC} 0.0" in fetch_text(f"{gateway.url}metrics")
    assert caplog.text.count("settings are not being saved") == 1


def test_state_file_keeps_its_keys(tmp_path):
    state_path = tmp_path / "state.json"
    StateStore(state_path).set_control_state("match", ControlState())
    state = json.loads(state_path.read_text())
    assert list(state) == ["v", "secret", "chosen", "words", "desks"]
    assert list(state["desks"]["match"]) == ["setup", "on_air", "card", "aired", "hold"]
    assert state["desks"]["match"]["setup"]["turned"] is False
    assert state_path.stat().st_mode & 0o777 == 0o600


def test_failed_save_leaves_no_temporary_file(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "write_bytes", write_to_full_disk)
    StateStore(tmp_path / "state.json").save()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("has_state_file", [False, True])
def test_unwritable_disk_at_start_is_reported_without_a_match(
    short_match, page, tmp_path, monkeypatch, has_state_file
):
    if has_state_file:
        StateStore(tmp_path / "state.json").save()
    monkeypatch.setattr(Path, "write_bytes", write_to_full_disk)
    gateway = GatewayServer(short_match, tmp_path, played_s=-60)
    gateway.is_muted = True
    with gateway:
        page.goto(gateway.url)
        expect(page.get_by_role("alert")).to_contain_text("Settings are not being saved")
        assert gateway.call("api/matches", "GET") == []
        assert "No space left" in gateway.call("api/status", "GET")["save_error"]


def test_unreadable_state_file_is_refused(tmp_path):
    with pytest.raises(TouchlineError, match=r"cannot read --state .*: Is a directory"):
        StateStore(tmp_path)
