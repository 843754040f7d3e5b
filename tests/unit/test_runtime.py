"""The worker process, dbt's environment and errors, and progress."""

import logging
import os
import re
import subprocess
import sys
import time

import pytest

from mltc.config.loader import validate_study
from mltc.dbt.environment import build_dbt_environment
from mltc.dbt.events import create_engine_error
from mltc.errors import EngineError, InputError, LimitError, SettingError, merge_errors
from mltc.paths import PROJECT
from mltc.temporary_directory import create_temp_directory
from mltc.worker import Worker


def test_worker_forwards_log_records_and_exceptions(caplog):
    script = (
        "import logging, mltc.errors; print('noise'); logging.getLogger('mltc.x').info('step %d', 1)\n"
        "raise mltc.errors.InputError('a', 'b')"
    )
    with caplog.at_level(logging.INFO, "mltc"), Worker() as worker, pytest.raises(InputError) as raised:
        worker.submit(exec, script, {})
        worker.wait_for_result()
    assert (raised.value.problems, caplog.messages) == (("a", "b"), ["step 1"])


def test_worker_crash_is_an_engine_error():
    with Worker() as worker, pytest.raises(EngineError, match="status 3"):
        worker.submit(os._exit, 3)
        worker.wait_for_result()


def test_worker_exits_when_its_parent_is_killed():
    script = (
        "import time, mltc.worker as w; child = w.Worker(); child.submit(time.sleep, 60); print(flush=True); input()"
    )
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as parent:
        parent.stdout.readline()
        parent.kill()
        # The worker shares the parent's standard error, so this returns only when both have exited.
        parent.communicate(timeout=30)


def test_leaving_the_context_kills_a_busy_worker():
    start_time = time.monotonic()
    with pytest.raises(KeyboardInterrupt), Worker() as worker:
        worker.submit(time.sleep, 60)
        raise KeyboardInterrupt
    assert time.monotonic() - start_time < 30


def test_dbt_variables_are_dropped_unless_the_spark_profile_names_them(tmp_path, monkeypatch):
    for name in ("DBT_TARGET", "DBT_TOKEN", "DBT_ENV_SECRET_KEY", "LAKE_HOST"):
        monkeypatch.setenv(name, "x")
    (tmp_path / "profiles.yml").write_text(
        """a: "{{ env_var('DBT_TOKEN') }}"\nb: '{{ env_var("DBT_ENV_SECRET_KEY") }}'"""
    )
    cluster = {"profile": "lake", "profiles_folder": tmp_path, "handover_folder": tmp_path}
    on_duckdb = build_dbt_environment(validate_study({}))
    on_spark = build_dbt_environment(validate_study({"engine": "spark", "spark_cluster": cluster}))
    assert "LAKE_HOST" in on_duckdb and not [name for name in on_duckdb if name.startswith("DBT_")]
    assert on_spark.keys() - on_duckdb.keys() == {"DBT_TOKEN", "DBT_ENV_SECRET_KEY"}


@pytest.mark.parametrize(
    ("message", "expected_class"),
    [
        ("Conversion Error: Could not convert string 'SECRET' to INT64", EngineError),
        ("[CAST_INVALID_INPUT] The value 'SECRET' cannot be cast. SQLSTATE: 22018", EngineError),
        ("Job aborted due to stage failure: SECRET", EngineError),
        ('IO Error: Could not write file "SECRET": No space left on device', LimitError),
        ("Traceback: SECRET\nOut of Memory Error: failed to pin block", LimitError),
    ],
)
def test_engine_error_quotes_no_value(message, expected_class):
    error = create_engine_error("int_patients", message)
    assert type(error) is expected_class
    assert "SECRET" not in str(error)


def test_merged_error_keeps_only_a_shared_code():
    assert merge_errors([InputError("a"), InputError("b", "a")]).problems == ("a", "b")
    assert merge_errors([InputError("a"), InputError("b")]).code == "invalid_input"
    assert merge_errors([InputError("a"), SettingError("b")]).code == "study_error"


def test_abandoned_temp_directory_is_removed_and_a_live_one_is_kept(tmp_path):
    (tmp_path / ".mltc-check-killed").mkdir()
    (tmp_path / ".mltc-check-killed" / "patients.parquet").touch()
    with create_temp_directory(tmp_path) as first, create_temp_directory(tmp_path) as second:
        assert set(tmp_path.iterdir()) == {first, second}
    assert list(tmp_path.iterdir()) == []


def test_progress_ignores_broken_pipe():
    script = (
        "import logging, mltc.progress\n"
        "with mltc.progress.show_progress(): input(); [logging.getLogger('mltc').info('a') for _ in range(2)]"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stderr.close()
        process.stdin.write(b"\n")
    assert process.returncode == 0


def test_importing_the_package_loads_no_large_library():
    script = "import sys, mltc; assert not {'dbt', 'duckdb', 'pandas', 'pydantic', 'matplotlib'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_every_ref_names_the_package():
    """In a host project, a one-argument ref finds the host's model of that name, or is ambiguous."""
    paths = [path for name in ("models", "macros", "tests/dbt") for path in (PROJECT / name).rglob("*.*")]
    sources = {path.name: path.read_text(encoding="utf-8") for path in paths if path.suffix in (".sql", ".py", ".yml")}
    assert [name for name, text in sources.items() if re.search(r"""\bref\(['"]\w+['"]\)""", text)] == []
