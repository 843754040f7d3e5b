"""One study through the Python API, a rerun of `mltc run`, and plain `dbt build`."""

import os
import re
import runpy
import shutil
from contextlib import chdir

import duckdb
import pytest

import mltc
from mltc.cli import main
from mltc.errors import SettingError, WarehouseError
from mltc.paths import PROJECT
from support.build import list_differing_tables, query, run_dbt

# YAML's usual rules would read these codes as 401.1 and 8.
NUMERIC_CODES = "tables: {gp_events: {values: {code: {401.10: F25.., 010: C10..}}}}\n"
CHANGED_SETTINGS = "min_rate_ratio: 1.5\nmin_pair_patients: 5\nlong_stay_days: 9\nrelease_threshold: 15\n"


@pytest.fixture(scope="module")
def study_directory(tmp_path_factory):
    """Holds `study.yml` and `out`, after the example in docs/python.md has run among hostile dbt settings."""
    directory = tmp_path_factory.mktemp("run") / "it's a {{ study }} £"
    assert main(["synth", "--planted", "--patients", "6000", "--out", str(directory)]) == 0
    with (directory / "study.yml").open("a") as study_file:
        study_file.write(NUMERIC_CODES)
    (directory / ".env").write_text("DBT_ENGINE_EXCLUDE_RESOURCE_TYPES=model\nDBT_ENGINE_EMPTY=true\nDBT_DEFER=true\n")
    example = re.search(r"```python\n(.*?)```", (PROJECT / "docs" / "python.md").read_text(encoding="utf-8"), re.S)[1]
    (directory / "example.py").write_text(example)
    with chdir(directory), pytest.MonkeyPatch.context() as patch:
        patch.setenv("DBT_TARGET", "prod")
        patch.setenv("DBT_RESOURCE_TYPES", "seed")
        runpy.run_path("example.py")
    (directory / ".env").unlink()
    return directory


def run_dbt_build(directory, study_text, *options):
    project = ["--project-dir", PROJECT, "--profiles-dir", PROJECT]
    return run_dbt(directory, "build", *project, "--exclude-resource-type", "unit_test", "--vars", study_text, *options)


def test_run_writes_a_private_warehouse_and_no_working_files(study_directory):
    out = study_directory / "out"
    assert {path.name for path in out.iterdir()} == {".mltc", "warehouse.duckdb", "report.html", "figures", "release"}
    assert not [path for path in (out / ".mltc").iterdir() if path.is_dir()]
    assert (out / "warehouse.duckdb").stat().st_mode & 0o077 == 0 or os.name != "posix"
    assert (study_directory / "prevalence.pdf").read_bytes().startswith(b"%PDF")


def test_results_reads_tables_by_name(study_directory):
    results = mltc.open_results(study_directory / "out")
    facts = results.read_table("provenance").set_index("name")["value"]
    assert (facts["min_trajectory_patients"], facts["method"]) == ("5", '"incidence"')
    assert '"401.10"' in facts["tables"] and '"010"' in facts["tables"]
    assert len(results.read_table("patient.cohort")) == results.read_table("stratum_summary")["n_patients"].sum()
    with pytest.raises(WarehouseError, match=r"no table results\.cohort"):
        results.read_table("cohort")


def test_rerun_reuses_records_and_equals_dbt_build(study_directory, tmp_path, capsys):
    study_text = (study_directory / "study.yml").read_text() + CHANGED_SETTINGS
    (study_directory / "changed.yml").write_text(study_text)
    out = shutil.copytree(study_directory / "out", tmp_path / "out")
    arguments = ["run", str(study_directory / "changed.yml"), "--out", str(out)]
    with duckdb.connect(out / "warehouse.duckdb", read_only=True):
        assert main(arguments) == 0
    printed = capsys.readouterr()
    assert "Reusing" in printed.err and "Matching codes" not in printed.err
    assert "Method: incidence. Synthetic data." in printed.out

    process = run_dbt_build(study_directory, study_text)
    assert process.returncode == 0, process.stdout[-3000:]
    assert not list(study_directory.glob("*.scratch"))
    assert list_differing_tables(study_directory / "warehouse.duckdb", out / "warehouse.duckdb") == []
    assert query(out / "warehouse.duckdb", "select count(*) > 0 from results.transitions where is_significant") == [
        (True,)
    ]


def test_both_routes_refuse_unknown_settings_alike(tmp_path):
    study_text = "threshold: 20\ndata_dir: extract\nmin_age: 010.5\n"
    (tmp_path / "study.yml").write_text(study_text)
    with pytest.raises(SettingError) as raised:
        mltc.run_study(tmp_path / "study.yml", tmp_path / "out")
    process = run_dbt_build(tmp_path, study_text, "--select", "settings")
    assert process.returncode == 1
    assert len(raised.value.problems) == 3
    assert set(re.findall(r"- \[invalid_setting\] (.*)", process.stdout)) == set(raised.value.problems)


def test_failed_run_keeps_outputs_and_writes_a_private_debug_log(study_directory, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("MLTC_DEBUG_LOG", "")
    out, log = study_directory / "out", tmp_path / "debug.log"
    before = {path: path.stat().st_mtime_ns for path in out.rglob("*.*") if path.is_file()}
    arguments = ["run", str(study_directory / "study.yml"), "--out", str(out), "--debug-log", str(log)]
    assert main([*arguments, "--set", "codelists=[lost.csv]"]) == 1
    assert "lost.csv" in capsys.readouterr().err
    assert {path: path.stat().st_mtime_ns for path in out.rglob("*.*") if path.is_file()} == before
    assert "set variable" in log.read_text(encoding="utf-8")
    assert log.stat().st_mode & 0o077 == 0 or os.name != "posix"
