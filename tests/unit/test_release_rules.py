"""The declarations of the release, and its text formats."""

import re

import pytest

from mltc.config.loader import validate_study
from mltc.config.release import DEFAULT_TABLES, OPTIONAL_TABLES
from mltc.csv_writer import render_csv
from mltc.errors import SettingError
from mltc.export.release.rules import LABEL
from mltc.export.release.tables import TABLES
from mltc.paths import PROJECT


def test_rules_settings_and_model_name_the_same_tables():
    model = (PROJECT / "models" / "release" / "release_checks.py").read_text(encoding="utf-8")
    references = re.findall(r'"(\w+)": dbt.ref\("mltc_trajectories", "\1"\)', model)
    assert sorted(table.name for table in TABLES) == sorted(DEFAULT_TABLES + OPTIONAL_TABLES) == references


def test_no_count_or_p_value_is_copied_as_a_label():
    copied = {column for table in TABLES for column, rule in table.columns.items() if rule is LABEL}
    assert [column for column in copied if re.search(r"^n_|_p$|p_value|ratio$|years$", column)] == ["horizon_years"]


def test_release_tables_takes_one_name_or_a_list():
    assert validate_study({"release_tables": "all"}).release_tables == ["all"]
    with pytest.raises(SettingError, match=r"'matched_codes' cannot be released.*causes_of_death"):
        validate_study({"release_tables": ["replication", "matched_codes"]})


def test_text_cannot_act_as_a_formula():
    cells = ["=1", "\t+A1", "@x", "-x", "-1.5", -0.123456, "a\r=b", None, True]
    assert render_csv(["=h"], [cells]) == "'=h\n'=1,'\t+A1,'@x,'-x,-1.5,-0.1235,\"a\r=b\",,true\n"
