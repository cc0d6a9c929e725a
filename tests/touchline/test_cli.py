"""Tests the behaviour that all commands share."""

import subprocess
import sys

import polars as pl
import pytest
from typer.main import get_command
from typer.testing import CliRunner

from tests.support.processes import find_free_port
from touchline import cli

LIST_SIGNATURES_LOADED_AFTER_WARM_UP = """
import gc
from numba.core.dispatcher import Dispatcher
from touchline.operators.engine import Settings
from touchline.operators.passes.model import load_default_model
from touchline.replay.analyse import analyse
from touchline.replay.simulator.match import simulate_match
from touchline.streams.worker.warm_up import warm_up_kernels

def list_signatures():
    kernels = [value for value in gc.get_objects() if issubclass(type(value), Dispatcher)]
    return {(kernel.__name__, types) for kernel in kernels for types in kernel.signatures}

recording = simulate_match(0, 20).recording
warm_up_kernels(Settings(), load_default_model())
warm_signatures = list_signatures()
analyse(recording)
print(list_signatures() - warm_signatures)
"""


@pytest.fixture
def get_error_message(monkeypatch, tmp_path, capsys):
    """Return a function that runs a failing command in this process, and returns its message."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setattr(cli, "install_interrupt_handler", lambda: None)

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["touchline", *arguments])
        with pytest.raises(SystemExit) as raised:
            cli.main()
        assert capsys.readouterr() == ("", "")
        return raised.value.code

    return run_command


def test_simulate_and_analyse_read_options_from_the_environment(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    runner = CliRunner(env={"TOUCHLINE_FORMAT": "csv", "TOUCHLINE_MINUTES": "1"})
    assert runner.invoke(cli.app, "simulate --out match --seed 2").exit_code == 0
    result = runner.invoke(cli.app, "analyse match --out results")
    assert result.exit_code == 0
    assert "600 frames" in result.output
    space = pl.read_csv("results/space.csv")
    assert space.columns[:5] == ["period", "time_s", "player_id", "area_m2", "pressure"]
    assert set(space.group_by("period", "time_s").agg(pl.sum("area_m2"))["area_m2"]) == {105 * 68}
    assert pl.read_csv("results/players.csv")["minutes"].to_list() == [1] * 22
    assert (tmp_path / "match" / "truth" / "passes.csv").exists()


def test_every_option_has_an_environment_variable():
    for command in get_command(cli.app).commands.values():
        for parameter in command.params:
            if parameter.param_type_name == "option":
                name = parameter.opts[0].removeprefix("--")
                assert parameter.envvar == f"TOUCHLINE_{name.upper().replace('-', '_')}"


def test_help_imports_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "touchline", "--help"]
    import_log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    modules = {line.rpartition("|")[2].strip() for line in import_log.splitlines()}
    assert "typer" in modules
    assert not modules & {"numpy", "numba", "polars", "aiokafka"}


@pytest.mark.parametrize("command", [["analyse", "--out", "out"], ["replay"], ["demo"]])
def test_missing_recording_gives_one_line_error(get_error_message, command):
    assert get_error_message(*command, "nowhere") == "touchline: no directory nowhere"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["simulate", "--out", "out", "--minutes", "0"], "minutes must be from 0.1 to 300; got 0"),
        (["replay", "recording", "--speed", "fast"], "--speed must be a number above 0, or max"),
        (["replay", "recording", "--fault", "loss=2"], "where NAME is one of delay, jitter, loss"),
    ],
)
def test_invalid_option_error_names_the_constraint(get_error_message, arguments, expected):
    assert expected in get_error_message(*arguments)


@pytest.mark.parametrize("command", [["status"], ["topics"], ["export", "m", "--out", "out"]])
def test_unreachable_broker_gives_one_line_error(processes, command):
    """The command runs in a subprocess, since an unclosed client is only logged at exit."""
    address = f"127.0.0.1:{find_free_port()}"
    message = processes.run_failing(*command, "--kafka", address)
    assert f"no Kafka broker answers at {address}" in message


def test_warm_up_loads_every_kernel_that_a_match_uses():
    command = [sys.executable, "-c", LIST_SIGNATURES_LOADED_AFTER_WARM_UP]
    assert subprocess.check_output(command, text=True) == "set()\n"
