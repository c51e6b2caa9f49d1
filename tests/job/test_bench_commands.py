import subprocess
import sys
from dataclasses import replace

import click
import pytest

import sideband as package
from bench_commands import CASES, Case, measure, table
from sideband.cli import COMMANDS, main


def test_every_command_has_a_case_that_parses_and_a_call(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out").mkdir()
    assert set(COMMANDS) <= set(CASES)
    for case in (case for name, case in CASES.items() if name != "--help"):
        name, *arguments = case.command.format(n=case.size).split()
        main.get_command(click.Context(main), name).make_context(name, arguments)
        call = compile(case.call.format(n=case.size), "call", "eval")
        assert set(call.co_names) & set(package.__all__)


def test_a_case_runs_at_both_sizes_through_both_interfaces(tmp_path):
    small = Case("simulate out/set --motors {n}", "simulate('out/set', {n})", 1)
    runs, calls = measure(replace(small, command=small.command + " --json"), tmp_path, repeats=1)
    assert len(runs) == len(calls) == 2
    assert len(package.open_dataset(tmp_path / "out" / "set").entries) == 10
    assert list(table(["--help"], tmp_path, repeats=1))[2].startswith("| `--help` |")


def test_a_command_that_fails_is_not_timed(tmp_path):
    with pytest.raises(RuntimeError, match="no such"):
        measure(Case("no such"), tmp_path, repeats=1)


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "sideband", *map(str, arguments)]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.split("|")[-1].strip().split(".")[0] for line in log.splitlines()}


def test_quick_commands_leave_slow_libraries_unloaded(network, motors, tmp_path):
    slow = {"sklearn", "scipy", "matplotlib", "numba"}
    healthy = next(entry.path for entry in motors.entries if entry.label == "healthy")
    network.save(tmp_path / "model")
    assert imported_by("--help") & {"click", "numpy", *slow} == {"click"}
    assert imported_by("diagnose", healthy) & {"numpy", *slow} == {"numpy"}
    assert imported_by("predict", tmp_path / "model", healthy) & {"numpy", *slow} == {"numpy"}
