"""A run that is killed at any time leaves the old outputs or the new, whole, and no patient data elsewhere."""

import os
import shutil
import signal
import subprocess
import sys
import time
from random import Random

import psutil
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from mltc.cli import main
from mltc.export.run_outputs import RunOutputDirectory
from support.build import query

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")

OUTPUT_NAMES = {".mltc", "warehouse.duckdb", "report.html", "figures", "release"}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """CSV input, so that each command makes working copies of the records."""
    directory = tmp_path_factory.mktemp("interruption")
    assert main(["synth", "--patients", "300", "--format", "csv", "--out", str(directory)]) == 0
    return directory / "study.yml"


def start_command(*arguments):
    command = [sys.executable, "-m", "mltc", *map(str, arguments)]
    return psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def stop_command(process, signal_number):
    """Return its standard error, which closes only when its workers have exited too."""
    if process.poll() is None:
        process.send_signal(signal_number)
    return process.communicate(timeout=30)[1]


def wait_for_working_copies(process, directory):
    while not list(directory.rglob("*.parquet")):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.05)


@pytest.mark.parametrize(("command", "signal_name"), [("check", "SIGTERM"), ("run", "SIGINT")])
def test_signal_removes_working_copies(study, tmp_path, command, signal_name):
    process = start_command(command, study, "--scratch" if command == "check" else "--out", tmp_path)
    wait_for_working_copies(process, tmp_path)
    errors = stop_command(process, signal.Signals[signal_name])
    assert (process.returncode, errors.splitlines()[-1]) == (130, "Interrupted.")
    assert "Traceback" not in errors
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_kill_at_random_time_leaves_one_whole_run(study, tmp_path):
    start_time = time.monotonic()
    assert main(["run", str(study), "--out", str(tmp_path / "old"), "--set", "min_age=18"]) == 0
    duration = time.monotonic() - start_time
    out = tmp_path / "out"

    @settings(derandomize=True, deadline=None, max_examples=8, phases=[Phase.generate], database=None)
    @given(st.integers(0, 2**32), st.sampled_from([signal.SIGKILL, signal.SIGTERM]))
    def kill_run(seed, signal_number):
        shutil.rmtree(out, ignore_errors=True)
        shutil.copytree(tmp_path / "old", out)
        process = start_command("run", study, "--out", out, "--set", "min_age=30")
        time.sleep(Random(seed).uniform(0, 1.1) * duration)
        stop_command(process, signal_number)

        # Starting a transaction recovers, and raises if any file differs from the manifest of one commit.
        with RunOutputDirectory(out) as output:
            assert all(map(output.is_unmodified, output.manifest["files"]))
        assert {path.name for path in out.iterdir()} == OUTPUT_NAMES
        assert {path.name for path in (out / ".mltc").iterdir()} <= {"lock", ".manifest.json"}
        [(min_age,)] = query(out / "warehouse.duckdb", "select value from results.provenance where name = 'min_age'")
        assert f"min_age,{min_age}" in (out / "release" / "provenance.csv").read_text(encoding="utf-8")

    kill_run()
