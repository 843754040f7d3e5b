"""What a rerun treats as changed."""

import inspect
import os
import re

import duckdb
import pytest

from mltc.config import Study
from mltc.config.loader import load_study
from mltc.dbt.reuse import SETTINGS_AFTER_RECORDS, compute_fingerprint, list_changes

FILES = {
    "extract/patients.csv": "patient_id,sex,birth_date\n1,M,1960-01-02\n",
    "extract/gp_events.csv": "patient_id,event_date,code\n1,2005-06-07,F25..\n",
    "codes.csv": "condition,code_system,code\ntourette,read2,E2723\n",
    "theirs.csv": "condition_1,condition_2,condition_3\na,b,c\n",
    "study.yml": "data: extract\nstratify_by: []\ncodelists: [codes.csv]\nreplicate: theirs.csv\n",
}


@pytest.fixture
def get_fingerprint(tmp_path):
    (tmp_path / "extract").mkdir()
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return lambda *overrides: compute_fingerprint(load_study(tmp_path / "study.yml", overrides))


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("extract/gp_events.csv", "F25..", "C10..", "inputs"),
        ("codes.csv", "E2723", "E2724", "codelists"),
        ("theirs.csv", "a,b", "b,a", "replicate"),
        ("study.yml", "[]", "[sex]", "stratify_by"),
    ],
)
def test_edit_that_preserves_modification_time_is_a_change(tmp_path, get_fingerprint, name, old, new, expected):
    before, path = get_fingerprint(), tmp_path / name
    status = path.stat()
    path.write_text(path.read_text().replace(old, new))
    while path.stat().st_ctime_ns == status.st_ctime_ns:
        path.touch()
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert list_changes(before, get_fingerprint()) == {expected}


def test_resource_limits_are_not_a_change(get_fingerprint):
    assert list_changes(get_fingerprint(), get_fingerprint("threads=1", "pair_alpha=0.01")) == {"pair_alpha"}


def test_giving_a_preset_explicitly_is_a_change(get_fingerprint):
    """Under `method: paper`, only a given `washout_days` applies to transitions."""
    changes = list_changes(get_fingerprint("method=paper"), get_fingerprint("method=paper", "washout_days=0"))
    assert changes == {"washout_days"}


@pytest.mark.parametrize(("kind", "expected"), [("table", set()), ("view", {"inputs"})])
def test_view_is_never_reused(tmp_path, get_fingerprint, kind, expected):
    with duckdb.connect(tmp_path / "extract.duckdb") as connection:
        connection.execute(f"create table patients as from '{tmp_path}/extract/patients.csv'")
        connection.execute(f"create {kind} gp_events as from '{tmp_path}/extract/gp_events.csv'")
        connection.execute("create view unread as from patients")
    assert list_changes(get_fingerprint("data=extract.duckdb"), get_fingerprint("data=extract.duckdb")) == expected


def test_no_method_of_the_study_hides_the_use_of_a_reusable_setting():
    """A model is rebuilt when its code names a changed setting, so `study.get_x()` must not read one."""
    members = [member for cls in Study.__mro__ if cls.__module__.startswith("mltc") for member in vars(cls).items()]
    functions = [getattr(member, "fget", member) for name, member in members if not name.startswith("_")]
    source = "".join(inspect.getsource(function) for function in functions if inspect.isfunction(function))
    assert "get_risk_settings" in source
    assert SETTINGS_AFTER_RECORDS.isdisjoint(re.findall(r"\w+", source))
