"""Whatever stops a command, its outputs are all old or all new, and a user's changes are not discarded."""

import errno
import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path

import duckdb
import pytest

from mltc.errors import OutputError
from mltc.export.output_directory import AtomicOutputDirectory
from mltc.export.run_outputs import RunOutputDirectory

NAMES = ["report.html", "figures", "release"]
FILES = ["report.html", "figures/flow.png", "release/pairs.csv"]


def write_files(directory, text, files=FILES):
    for name in files:
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(text)


def commit_files(directory, text, files=FILES, names=NAMES, overwrite=False):
    with AtomicOutputDirectory(directory, names, overwrite) as output:
        write_files(output.draft, text, files)
        output.commit()


def commit_warehouse(directory, overwrite=False):
    with RunOutputDirectory(directory, overwrite) as output:
        with duckdb.connect(output.draft / "warehouse.duckdb") as connection:
            connection.execute("create table cohort as select 1 as patient_id")
        output.commit()
    return directory / "warehouse.duckdb"


def read_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file() and ".mltc" not in path.parts)
    return {path.relative_to(directory).as_posix(): path.read_text() for path in paths}


def test_failure_keeps_old_outputs_and_removes_draft(tmp_path):
    commit_files(tmp_path, "old")
    with pytest.raises(OSError, match="No space"), AtomicOutputDirectory(tmp_path, NAMES) as output:
        write_files(output.draft, "new", FILES[:2])
        raise OSError(errno.ENOSPC, "No space left on device")
    assert read_files(tmp_path) == dict.fromkeys(FILES, "old")
    assert not output.draft.exists()


@pytest.mark.parametrize("fatal_step", range(13))
def test_kill_between_file_operations_never_mixes_versions(tmp_path, monkeypatch, fatal_step):
    commit_files(tmp_path, "old")
    steps = count()

    def fail_after_kill(operation):
        def run_operation(*args):
            if next(steps) >= fatal_step:
                raise SystemExit
            return operation(*args)

        return run_operation

    with monkeypatch.context() as patch, suppress(SystemExit):
        patch.setattr(Path, "replace", fail_after_kill(Path.replace))
        patch.setattr(shutil, "rmtree", fail_after_kill(shutil.rmtree))
        commit_files(tmp_path, "new")
    assert len(set(read_files(tmp_path).values())) <= 1

    with AtomicOutputDirectory(tmp_path, NAMES):
        assert read_files(tmp_path) == dict.fromkeys(FILES, "new" if fatal_step > 3 else "old")


def test_commit_removes_stale_files_and_keeps_other_entries(tmp_path):
    commit_files(tmp_path, "old", [*FILES, "figures/cluster_3.png"])
    write_files(tmp_path, "user", ["notes.txt", "release/.DS_Store"])
    commit_files(tmp_path, "report", FILES[:2], NAMES[:2])
    commit_files(tmp_path, "new")
    assert read_files(tmp_path) == dict.fromkeys(FILES, "new") | {"notes.txt": "user"}


@pytest.mark.parametrize("name", [*FILES, "release/notes.txt", "figures/mine.png"])
def test_edited_or_added_file_requires_overwrite(tmp_path, name):
    commit_files(tmp_path, "old")
    write_files(tmp_path, "user", [name])
    with pytest.raises(OutputError, match=Path(name).name), AtomicOutputDirectory(tmp_path, NAMES):
        pytest.fail("expected an error before the build")
    assert read_files(tmp_path) == dict.fromkeys(FILES, "old") | {name: "user"}
    commit_files(tmp_path, "new", overwrite=True)
    assert read_files(tmp_path) == dict.fromkeys(FILES, "new")


def test_edit_during_build_is_detected(tmp_path):
    commit_files(tmp_path, "old")
    with AtomicOutputDirectory(tmp_path, NAMES) as output, pytest.raises(OutputError, match="modified"):
        write_files(tmp_path, "user", ["report.html"])
        output.commit()


def test_copied_outputs_are_unmodified(tmp_path):
    commit_files(tmp_path / "original", "old")
    shutil.copytree(tmp_path / "original", tmp_path / "copy", copy_function=shutil.copyfile)
    commit_files(tmp_path / "copy", "new")
    assert read_files(tmp_path / "copy") == dict.fromkeys(FILES, "new")


def test_plain_file_named_figures_is_refused_before_build(tmp_path):
    (tmp_path / "figures").write_text("user")
    with pytest.raises(OutputError, match="figures was not written by mltc"), AtomicOutputDirectory(tmp_path, NAMES):
        pytest.fail("expected an error before the build")
    assert [path.name for path in tmp_path.iterdir()] == ["figures"]


def test_symlink_target_is_never_modified(tmp_path):
    write_files(tmp_path, "user", ["target/pairs.csv", "out/notes.txt"])
    (tmp_path / "out" / "release").symlink_to(tmp_path / "target")
    with pytest.raises(OutputError, match="symbolic link"):
        commit_files(tmp_path / "out", "new")
    commit_files(tmp_path / "out", "new", overwrite=True)
    assert read_files(tmp_path / "target") == {"pairs.csv": "user"}


def test_concurrent_transaction_is_refused(tmp_path):
    with AtomicOutputDirectory(tmp_path, NAMES) as first:
        write_files(first.draft, "first")
        with pytest.raises(OutputError, match="Another mltc command"):
            commit_files(tmp_path, "second")
        first.commit()
    assert read_files(tmp_path) == dict.fromkeys(FILES, "first")


def test_file_held_open_on_windows_rolls_back(tmp_path, monkeypatch):
    commit_files(tmp_path, "old")
    replace = Path.replace

    def replace_unless_open(source, target):
        if source == tmp_path / "release":
            raise PermissionError(errno.EACCES, "in use")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_unless_open)
    with pytest.raises(OutputError, match="release is open"):
        commit_files(tmp_path, "new")
    assert read_files(tmp_path) == dict.fromkeys(FILES, "old")


def test_outputs_of_version_0_1_are_recognized(tmp_path):
    write_files(tmp_path, "old")
    write_files(tmp_path, json.dumps({"files": FILES}), [".mltc/run.json"])
    with AtomicOutputDirectory(tmp_path, NAMES) as output:
        assert all(map(output.is_unmodified, FILES))
    os.utime(tmp_path / "report.html", (2**32, 2**32))
    with pytest.raises(OutputError, match=r"report\.html"):
        commit_files(tmp_path, "new")


def test_idle_writer_blocks_replacement_even_with_overwrite(tmp_path):
    warehouse = commit_warehouse(tmp_path)
    script = "import duckdb, sys; connection = duckdb.connect(sys.argv[1]); print(flush=True); input()"
    command = [sys.executable, "-c", script, warehouse]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        with pytest.raises(OutputError, match="open for writing"):
            commit_warehouse(tmp_path, overwrite=True)
        writer.communicate(b"\n")
    with duckdb.connect(warehouse), pytest.raises(OutputError, match="open for writing"):
        commit_warehouse(tmp_path, overwrite=True)
    with duckdb.connect(warehouse, read_only=True):
        commit_warehouse(tmp_path)


def test_added_table_is_named_and_stale_log_is_removed(tmp_path):
    warehouse = commit_warehouse(tmp_path)
    with duckdb.connect(warehouse) as connection:
        connection.execute("pragma disable_checkpoint_on_shutdown; create table analysis as select 1")
    with pytest.raises(OutputError, match=r"warehouse\.duckdb\.wal"):
        commit_warehouse(tmp_path)
    shutil.copytree(tmp_path, copy := tmp_path / "copy")
    commit_warehouse(copy, overwrite=True)
    assert not (copy / "warehouse.duckdb.wal").exists()

    duckdb.connect(warehouse).close()
    with pytest.raises(OutputError, match=r"Added tables and views: main\.analysis\."):
        commit_warehouse(tmp_path)
