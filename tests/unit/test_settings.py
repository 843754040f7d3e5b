"""Settings are validated the same way from a study file, dbt's command line and a host project."""

import re

import pytest
import yaml

from mltc.cli import main
from mltc.config import Study
from mltc.config.loader import load_study, parse_settings, validate_study
from mltc.dbt.project_vars import read_study_vars
from mltc.errors import SettingError

ROOT_PROJECT = "name: mltc_trajectories\n"
HOST_PROJECT = "name: host\nvars:\n  min_age: 99\n"


def read_vars(directory, project, cli_vars=None, command="dbt build --vars {} --select +settings"):
    (directory / "dbt_project.yml").write_text(project)
    return read_study_vars(directory, command.format(cli_vars), yaml.safe_load(cli_vars or "{}"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("min_gap_day: 3", "Did you mean `min_gap_days`?"),
        ("pair_alpha: 5", "Setting `pair_alpha`"),
        ("resamples: yes", "expected a number"),
        ("study_start: 2000", "yyyy-mm-dd"),
        ("memory_limit: 4", "such as 4GB"),
        ("study_end: 1999-01-01", "study_end"),
        ("min_age: 18\nmin_age: 16", "`min_age` is given twice"),
        ("1: 2", "Unknown setting `1`"),
        ('data: "C:\\data"', "single quotes"),
        ("data: [", "not valid YAML"),
        ("", "holds no `key: value` settings"),
        ("spark_cluster: {profile: a, handover_folder: b}", "needs `engine: spark`"),
        ("{engine: spark, data: raw, data_in_catalog: true}", "needs a `spark_cluster`"),
    ],
)
def test_invalid_setting_is_named_before_anything_is_written(tmp_path, capsys, text, message):
    (tmp_path / "study.yml").write_text(text)
    assert main(["run", str(tmp_path / "study.yml"), "--out", str(tmp_path / "out")]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "command", ["dbt build --vars {}", "dbt build --vars={} -s a", "dbt build -s a --vars {} --target b -x"]
)
@pytest.mark.parametrize(
    "text",
    [
        "tables: {gp_events: {keep: {code: [401.10, 010, 1_0, 0x1F, 1:30, 8]}}}",
        "# a --vars b -c\ntables:\n  gp_events:\n    keep:\n      code:\n        - 401.10\n        - 010",
        "data: 007\nthreshold: 20\nstudy_start: 2001-02-03 # run -x",
    ],
)
def test_command_line_vars_equal_the_study_file(tmp_path, command, text):
    assert read_vars(tmp_path, ROOT_PROJECT, text, command) == parse_settings(text, "study.yml")


def test_command_line_vars_override_the_root_project(tmp_path):
    project = ROOT_PROJECT + "vars: {data: a, min_age: 1, mltc_trajectories: {resamples: 2}}"
    assert read_vars(tmp_path, project, "data: b") == {"data": "b", "min_age": 1, "resamples": 2}
    assert read_vars(tmp_path, project, "mltc_trajectories: {data: b}") == {"data": "b"}


def test_only_scoped_vars_of_a_host_are_settings(tmp_path):
    project = HOST_PROJECT + "  mltc_trajectories: {data: 010}"
    assert read_vars(tmp_path, project, "cohort: theirs") == {"data": "010"}
    assert read_vars(tmp_path, project, "mltc_trajectories: {data: 020}") == {"data": "020"}
    with pytest.raises(SettingError, match="`mltc_trajectories` is missing"):
        read_vars(tmp_path, HOST_PROJECT, "data: extract")
    (tmp_path / "vars.yml").write_text("vars: {mltc_trajectories: {data: b}}")
    assert read_vars(tmp_path, "name: host") == {"data": "b"}


def test_serialization_preserves_the_study():
    given = {"data": "it's {{ é }}\n\\", "method": "paper", "pair_alpha": 1e-9, "study_end": "2020-01-01"}
    study = validate_study(given | {"conditions": {"insomnia": {"recurrence_days": False}}})
    assert validate_study(yaml.safe_load(study.model_dump_json(exclude_unset=True))) == study


@pytest.mark.parametrize("method", ["incidence", "paper"])
def test_init_shows_every_setting_at_its_default(tmp_path, method):
    path = tmp_path / "study.yml"
    assert main(["init", str(path), "--data", "D:\\it's: here", "--layout", "omop", "--method", method]) == 0
    study, text = load_study(path), path.read_text(encoding="utf-8").split("\n\n", 1)[1]
    assert (study.data, study.layout) == ("D:\\it's: here", "omop")
    assert next(iter(yaml.safe_load(text).items())) == ("method", method)

    path.write_text(re.sub("(?m)^#", "", text), encoding="utf-8")
    uncommented = load_study(path)
    assert uncommented.model_fields_set == set(Study.model_fields)
    assert uncommented.model_dump(exclude={"tables"}) == study.model_dump(exclude={"tables"})


def test_init_never_overwrites(tmp_path, capsys):
    (tmp_path / "study.yml").write_text("mine")
    assert main(["init", str(tmp_path)]) == 1
    assert "already exists" in capsys.readouterr().err
    assert (tmp_path / "study.yml").read_text() == "mine"
