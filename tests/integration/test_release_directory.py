"""The demo's release."""

import hashlib
import re
import shutil
from collections import Counter
from itertools import groupby, pairwise

import duckdb
import pytest
from statsmodels.stats.contingency_tables import Table2x2
from statsmodels.stats.proportion import proportion_confint

from mltc.config.release import DEFAULT_TABLES
from mltc.errors import SettingError, WarehouseError
from mltc.export.release import files, prepare_release, write_release
from mltc.export.release.model import Marker
from mltc.export.release.tables import baseline, hypothesis_tests
from mltc.warehouse import open_warehouse
from support.audit import WITHHELD, find_identifiers, is_shown, read_table
from support.build import query
from support.release_cohorts import audit_tables, export_tables


@pytest.fixture(scope="module")
def release(demo_warehouse, tmp_path_factory):
    directory = tmp_path_factory.mktemp("default") / "release"
    write_release(demo_warehouse, directory)
    return directory


@pytest.fixture(scope="module")
def all_tables(demo_warehouse, tmp_path_factory):
    return export_tables(demo_warehouse, tmp_path_factory.mktemp("all") / "release")


@pytest.fixture
def edit_warehouse(demo_warehouse, tmp_path, monkeypatch):
    monkeypatch.setattr("mltc.export.report.write_release_page", lambda *_: [])

    def edit(sql):
        shutil.copy(demo_warehouse, path := tmp_path / "warehouse.duckdb")
        with duckdb.connect(path) as connection:
            connection.execute(sql)
        return path

    return edit


def test_default_release_is_small_static_and_complete(demo_warehouse, release):
    assert sum(path.stat().st_size for path in release.rglob("*")) < 5_000_000
    assert {path.stem for path in release.glob("*.csv")} == set(DEFAULT_TABLES) - {"comparison_rates"}
    [(trajectory_count,)] = query(demo_warehouse, "select count(*) from results.trajectories")
    assert sum(is_shown(row["n_patients"]) for row in read_table(release, "trajectories")) >= 0.9 * trajectory_count > 0
    assert {row["is_significant"] for row in read_table(release, "condition_pairs")} == {"true"}
    assert find_identifiers(release) == []
    page = (release / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "come from the rounded counts" in page
    assert "withheld does not always mean small" in page


@pytest.mark.slow
def test_audit_finds_no_disclosure_in_the_demo(demo_warehouse, all_tables):
    assert list(audit_tables(demo_warehouse, all_tables)) == []


def test_note_lists_every_file_and_describes_every_column(release):
    contents = {
        path.relative_to(release).as_posix(): path.read_bytes() for path in release.rglob("*") if path.is_file()
    }
    note = contents.pop("README.md").decode()
    assert "SYNTHETIC" in note
    assert {row["is_synthetic"] for row in read_table(release, "clusters")} == {"true"}
    checksums = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
    assert dict(re.findall(r"\| `(.+?)` \| \w.+ \| `(\w{64})` \|", note)) == checksums
    assert not re.search(r"`: $", note, re.MULTILINE)


def test_exported_tables_equal_the_release_schema(demo_warehouse, all_tables):
    checks = query(demo_warehouse, "select table_name, row_count, withheld_count from release.checks")
    for name, row_count, withheld_count in checks:
        rows = read_table(all_tables, name)
        assert (len(rows), sum(list(row.values()).count(WITHHELD) for row in rows)) == (row_count, withheld_count)
    stored = query(demo_warehouse, "select coalesce(n_deaths::text, 'withheld') from release.trajectories")
    assert [(row["n_deaths"],) for row in read_table(all_tables, "trajectories")] == stored


def test_composition_of_a_complete_list_equals_the_results(demo_warehouse):
    for table in ("cluster_conditions", "cluster_systems"):
        sql = f"select * replace (round(percent, 9) as percent) from {{}}.{table} order by all"
        assert query(demo_warehouse, sql.format("release")) == query(demo_warehouse, sql.format("results"))


def test_ratios_and_intervals_come_from_the_released_counts(release):
    rows = [row for row in read_table(release, "condition_pairs") if is_shown(row["odds_ratio"], row["relative_risk"])]
    assert len(rows) > 100
    for row in rows:
        total, a, b, both = (int(row[count]) for count in ("n_stratum", "n_a", "n_b", "n_both"))
        table = Table2x2([[both, a - both], [b - both, total - a - b + both]])
        for name, expected in {
            "odds_ratio": [table.oddsratio, *table.oddsratio_confint()],
            "relative_risk": [table.riskratio, *table.riskratio_confint()],
        }.items():
            assert [float(row[name + end]) for end in ("", "_low", "_high")] == pytest.approx(expected, abs=1e-4)
    for row in read_table(release, "clusters"):
        expected = proportion_confint(int(row["n_deaths"]), int(row["n_unique_patients"]), method="wilson")
        assert [float(row[f"deaths_percent_{end}"]) / 100 for end in ("low", "high")] == pytest.approx(
            expected, abs=1e-5
        )


def test_percentage_that_rounding_could_move_far_is_withheld(demo_warehouse):
    rows = query(
        demo_warehouse,
        """
        select released.n_deaths, released.n_patients, released.mortality_percent - exact.mortality_percent
        from release.trajectories as released inner join results.trajectories as exact using (trajectory_id)
        """,
    )
    assert {error for deaths, patients, error in rows if (deaths, patients) == (10, 25)} == {None}
    assert 0 < max(abs(error or 0) for _, _, error in rows) <= 10


def test_single_sex_condition_keeps_its_total(release):
    rows = {
        row["population"]: row["n_patients"]
        for row in read_table(release, "prevalence")
        if "menopaus" in row["condition"]
    }
    assert rows["all"] == rows["female"] != WITHHELD
    assert rows["male"] == rows["male_45_plus"] == ""


def test_opensafely_totals_are_sums_of_rounded_cells(demo_warehouse, tmp_path):
    directory = export_tables(demo_warehouse, tmp_path / "release", release_preset="opensafely")
    sums, totals = Counter(), {}
    for row in (row for row in read_table(directory, "prevalence") if is_shown(row["n_patients"])):
        sums[row["level"], row["condition"]] += int(row["n_patients"])
        totals |= {row["condition"]: int(row["n_patients"])} if row["level"] == "cohort" else {}
    withheld = {row["condition"] for row in read_table(directory, "prevalence") if row["n_patients"] == WITHHELD}
    assert len(totals.keys() - withheld) > 30
    assert all(sums["sex", name] == sums["stratum", name] == totals[name] for name in totals.keys() - withheld)
    for before, after in pairwise(read_table(directory, "cohort_flow")):
        assert int(before["n_remaining"]) == int(after["n_remaining"]) + int(after["n_excluded"])


def test_survival_is_a_life_table_of_large_steps_close_to_the_exact_curve(demo_warehouse, all_tables):
    rows = query(demo_warehouse, "select stratum, cluster, year, survival from results.cluster_survival")
    exact = {(stratum, str(cluster), str(year)): survival for stratum, cluster, year, survival in rows}
    shown = [row for row in read_table(all_tables, "cluster_survival") if is_shown(row["survival"])]
    assert len(shown) > 30
    for cluster, years in groupby(shown, lambda row: (row["stratum"], row["cluster"])):
        survival = 1
        for earlier, later in pairwise(years):
            entering, deaths = int(earlier["n_at_risk"]), int(later["n_deaths"])
            censored = entering - int(later["n_at_risk"]) - deaths
            survival *= 1 - deaths / (entering - censored / 2)
            assert min(deaths, censored) >= 10
            assert float(later["survival"]) == pytest.approx(survival, abs=1e-4)
            assert survival == pytest.approx(exact[*cluster, later["year"]], abs=0.05)


def test_rare_condition_of_a_condition_set_is_not_named(demo_warehouse, tmp_path):
    directory = export_tables(
        demo_warehouse, tmp_path / "release", condition_set="maps/phecodes.csv", release_threshold=50
    )
    rare = query(
        demo_warehouse,
        "select condition, condition_name from results.prevalence where level = 'cohort' and n_patients < 50",
    )
    assert rare
    assert find_identifiers(directory, ["phecodes", *(name for names in rare for name in names)]) == []


def test_long_table_of_tests_keeps_the_steps_and_says_so(demo_warehouse, tmp_path, monkeypatch, release):
    monkeypatch.setattr(hypothesis_tests, "MAX_TESTED_ROWS", 100)
    directory = export_tables(demo_warehouse, tmp_path / "release")
    rows = read_table(directory, "condition_pairs")
    assert sum(row["is_significant"] == "true" for row in rows) == len(read_table(release, "condition_pairs"))
    assert 0 < sum(row["is_significant"] == "false" for row in rows) <= 100
    assert any(row["note"].startswith("`condition_pairs` is cut") for row in read_table(directory, "notes"))


def test_named_tables_are_added_and_a_column_without_a_rule_is_not(edit_warehouse, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_ROWS", 1_000)
    warehouse = edit_warehouse("alter table results.condition_pairs add column n_secret int default 3")
    write_release(warehouse, tmp_path / "release", table_names=["condition_pairs", "causes_of_death"])
    rows = read_table(tmp_path / "release", "condition_pairs")
    assert {row["is_significant"] for row in rows} == {"true", "false"}
    assert "n_secret" not in rows[0]
    names = {path.name for path in (tmp_path / "release").iterdir()}
    assert {"condition_pairs_part_2_of_2.csv", "causes_of_death.csv"} <= names
    assert "replication.csv" not in names
    with pytest.raises(SettingError, match="'data_quality' cannot be released"):
        write_release(warehouse, tmp_path / "other", table_names=["data_quality"])


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("update results.clusters set n_deaths = n_deaths + 1", "`results` has changed since the release was built"),
        ("drop table release.checks", "release.checks is missing"),
    ],
)
def test_unfinished_build_is_not_exported(edit_warehouse, tmp_path, sql, message):
    with pytest.raises(WarehouseError, match=message):
        write_release(edit_warehouse(sql), tmp_path / "release")
    assert not (tmp_path / "release").exists()


def test_warehouse_of_version_0_1_gets_the_same_protection(edit_warehouse, tmp_path, release):
    new_tables = [
        "transitions",
        "transition_windows",
        "transition_risks",
        "transition_stability",
        "comparison_rates",
        "baseline_characteristics",
    ]
    new_columns = {
        "release.checks": ["results_digest"],
        "results.cohort_flow": ["is_applied"],
        "results.prevalence": ["n_prevalent", "n_incident"],
        "results.study_conditions": ["sex"],
        "results.stratum_summary": ["tested_transition_count", "significant_transition_count"],
        "results.condition_pairs": ["is_supported"],
        "results.trajectories": ["is_supported", "has_significant_pairs", "prefix_rate_ratio"],
    }
    statements = [
        *(f"drop table results.{table}" for table in new_tables),
        *(f"alter table {table} drop column {column}" for table in new_columns for column in new_columns[table]),
        "delete from results.provenance where name in ('method', 'trajectory_steps', 'min_condition_count')",
    ]
    write_release(edit_warehouse(";".join(statements)), tmp_path / "release")
    old, new = (read_table(directory, "condition_pairs") for directory in (tmp_path / "release", release))
    assert old == [{column: text for column, text in row.items() if column != "is_supported"} for row in new]


def test_null_deaths_in_transition_risks_are_blank(demo_warehouse, tmp_path):
    replacements = {"transition_risks": "select * replace (null::bigint as n_deaths) from results.transition_risks"}
    rows = read_table(export_tables(demo_warehouse, tmp_path / "release", replacements), "transition_risks")
    assert {row["n_deaths"] for row in rows} == {""}
    assert any(is_shown(row["risk"]) for row in rows)


def test_numbers_of_tests_are_not_released(release):
    assert not [column for column in read_table(release, "stratum_summary")[0] if column.startswith("tested_")]


def test_has_codes_without_a_list_needs_a_released_count(demo_warehouse, tmp_path):
    replacements = {
        "study_conditions": "select * replace (false as has_list, true as has_codes) from results.study_conditions"
    }
    directory = export_tables(demo_warehouse, tmp_path / "release", replacements, release_threshold=200)
    expected = {
        row["condition"]: "true" if is_shown(row["n_patients"]) else WITHHELD
        for row in read_table(directory, "prevalence")
        if row["level"] == "cohort"
    }
    assert set(expected.values()) == {"true", WITHHELD}
    assert {row["condition"]: row["has_codes"] for row in read_table(directory, "study_conditions")} == expected


def test_flag_without_records_is_indistinguishable_from_a_small_count(demo_warehouse, tmp_path):
    def export_flag_count(count):
        columns = f"{count}::bigint as n_autism, {count}::bigint as n_psychotropic_medication"
        replacements = {"clusters": f"select * replace ({columns}) from results.clusters"}
        directory = export_tables(demo_warehouse, tmp_path / count, replacements)
        return {name: read_table(directory, name) for name in ("clusters", "provenance", "notes")}

    tables = export_flag_count("null")
    assert tables == export_flag_count("1")
    assert {row["n_psychotropic_medication"] for row in tables["clusters"]} == {WITHHELD}


def test_baseline_conditions_are_ranked_and_cut_after_suppression(demo_warehouse, monkeypatch):
    monkeypatch.setattr(baseline, "MAX_CONDITIONS", 38)
    with open_warehouse(demo_warehouse) as warehouse:
        release, _ = prepare_release(warehouse)
    table = release.tables["baseline_characteristics"]
    rows = [row for row in table.rows if row.key[:3] == ("cohort", "all", "incident_condition")]
    assert len(rows) == 40
    counts = {row.key[3]: 0 if row["n_patients"] is Marker.WITHHELD else row["n_patients"] for row in rows}
    assert any(row.exact["n_patients"] >= 10 and not counts[row.key[3]] for row in rows)
    expected = sorted(counts, key=lambda condition: (-counts[condition], condition))[:38]
    assert [row.key[3] for row in table.listed_rows if row in rows] == expected


def test_previous_withholds_statistics_of_an_unchanged_denominator(edit_warehouse, release, tmp_path):
    warehouse = edit_warehouse(
        """
        update results.stratum_summary set person_years = person_years + 20 where stratum = 'male_under_45';
        update results.baseline_characteristics set mean = mean + 0.1 where population = 'male_under_45'
        """
    )
    write_release(warehouse, tmp_path / "second", previous=[release])
    for name, key, columns in [
        ("stratum_summary", "stratum", ["person_years"]),
        ("baseline_characteristics", "population", ["mean", "sd", "median", "lower_quartile", "upper_quartile"]),
    ]:
        first = read_table(release, name)
        expected = [
            row | dict.fromkeys(columns, WITHHELD) if is_shown(row[columns[0]]) and row[key] == "male_under_45" else row
            for row in first
        ]
        second = read_table(tmp_path / "second", name)
        assert expected != first
        assert {(row[key], *map(row.get, columns)) for row in second} == {
            (row[key], *map(row.get, columns)) for row in expected
        }


def test_previous_with_other_tables_restricts_nothing(edit_warehouse, release, tmp_path):
    path = edit_warehouse("select 1")
    write_release(path, tmp_path / "all", previous=[release], table_names=["condition_pairs", "transitions"])
    assert not any("earlier release" in row["note"] for row in read_table(tmp_path / "all", "notes"))
    with open_warehouse(path) as warehouse:
        assert not prepare_release(warehouse, [tmp_path / "all"])[0].restricted
