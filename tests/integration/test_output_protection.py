"""Commands keep earlier outputs, and files with patient data are private."""

import os
import shutil
from importlib.metadata import version

import duckdb
import pytest
from dbt.events.types import CommandCompleted
from dbt_common.events.event_manager_client import get_event_manager
from dbt_common.events.functions import fire_event

from mltc import paths, temporary_directory
from mltc.cli import main
from mltc.config.loader import validate_study
from mltc.dbt.environment import RUN_BY_MLTC
from mltc.dbt.model_support import _configure_database
from mltc.errors import OutputError
from mltc.export.run_outputs import RunOutputDirectory
from mltc.warehouse import open_warehouse
from support.build import query

SPILLING_SQL = """
    set threads = 1; set memory_limit = '30MB';
    create temp table digests as select md5(range::text) from range(1000000)
"""
requires_posix = pytest.mark.skipif(os.name != "posix", reason="checks POSIX file modes")


@pytest.fixture
def warehouse(tmp_path):
    duckdb.connect(path := tmp_path / "warehouse.duckdb").close()
    return path


@pytest.fixture
def run_release(warehouse, monkeypatch):
    def write_release(_, directory, **options):
        directory.mkdir()
        (directory / "provenance.csv").touch()

    monkeypatch.setattr("mltc.export.release.write_release", write_release)
    return lambda *options: main(["release", str(warehouse), *map(str, options)])


@pytest.fixture
def public_umask():
    original_umask = os.umask(0o022)
    yield
    os.umask(original_umask)


def is_private(path):
    return path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "names", [["report.html"], ["provenance.csv", ".mltc/lock"], ["provenance.csv", "nested/other.duckdb"]]
)
def test_release_never_replaces_another_run(run_release, tmp_path, names):
    files = [tmp_path / "other" / name for name in names]
    for path in files:
        path.parent.mkdir(exist_ok=True)
        path.touch()
    assert run_release("--out", tmp_path / "other", "--overwrite") == 1
    assert all(path.exists() for path in files)


@pytest.mark.parametrize("name", ["release", "release/earlier"])
def test_release_never_replaces_a_previous_release(run_release, tmp_path, capsys, name):
    assert run_release() == 0
    assert run_release("--previous", tmp_path / name, "--overwrite") == 1
    assert "--previous release" in capsys.readouterr().err


def test_dropping_previous_requires_overwrite(run_release, warehouse, tmp_path):
    assert run_release("--previous", tmp_path / "earlier") == 0
    assert run_release("--previous", tmp_path / "earlier") == 0
    assert run_release() == 1
    with pytest.raises(OutputError, match="was written with --previous"), RunOutputDirectory(tmp_path):
        pytest.fail("expected an error before the build")
    with RunOutputDirectory(tmp_path, overwrite=True) as output:
        shutil.copy(warehouse, output.draft)
        output.commit()
    assert run_release() == run_release() == 0


@requires_posix
def test_reader_spills_to_a_private_directory_that_is_removed_after_a_kill(warehouse, tmp_path, public_umask):
    with open_warehouse(warehouse) as opened:
        opened.connection.execute(SPILLING_SQL)
        [directory] = set(tmp_path.iterdir()) - {warehouse}
        assert is_private(directory) and list(directory.rglob("*.tmp"))
        shutil.copytree(directory, f"{directory}-abandoned")
    with open_warehouse(warehouse):
        pass
    assert list(tmp_path.iterdir()) == [warehouse]


def test_warehouse_in_a_read_only_directory_opens_without_spilling(warehouse, monkeypatch):
    def raise_permission_error(**_):
        raise PermissionError

    monkeypatch.setattr(temporary_directory, "mkdtemp", raise_permission_error)
    with open_warehouse(warehouse) as opened:
        assert opened.connection.sql("select current_setting('temp_directory')").fetchall() == [("",)]


@requires_posix
def test_dbt_log_and_spill_files_are_private_and_the_umask_is_restored(warehouse, tmp_path, monkeypatch, public_umask):
    monkeypatch.delenv(RUN_BY_MLTC, raising=False)
    monkeypatch.setattr(get_event_manager(), "callbacks", [])
    with duckdb.connect(warehouse) as connection:
        _configure_database(connection, validate_study({}))
        connection.execute(f"create table a as select 1; checkpoint; create table b as select 1; {SPILLING_SQL}")
        assert {path.suffix for path in tmp_path.iterdir()} == {".duckdb", ".wal", ".scratch"}
        assert all(map(is_private, tmp_path.iterdir()))
    fire_event(CommandCompleted())
    assert os.umask(0o022) == 0o022


@requires_posix
def test_report_is_private(demo_warehouse, tmp_path, monkeypatch, public_umask):
    monkeypatch.setattr("mltc.export.report.figure_files._list_figures", lambda _: [("cohort_flow", (), True)])
    assert main(["report", str(demo_warehouse), "--out", str(tmp_path)]) == 0
    assert all(is_private(tmp_path / name) for name in ("report.html", "figures", "figures/cohort-flow.svg"))


def test_hash_changes_with_each_version_in_provenance(demo_warehouse, monkeypatch):
    compute_hash = paths.hash_dbt_project.__wrapped__
    original_hash = compute_hash()
    for (package,) in query(demo_warehouse, "select name from results.provenance where kind = 'package'"):
        with monkeypatch.context() as patch:
            patch.setattr(paths, "version", lambda name, package=package: "0" if name == package else version(name))
            if package == "python":
                patch.setattr("platform.python_version", lambda: "0")
            assert compute_hash() != original_hash, package
