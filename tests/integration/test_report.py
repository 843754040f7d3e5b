"""The report's text, figures and files agree with the warehouse, in both editions."""

import logging
import warnings
from collections import Counter

import pytest

from mltc.export.report import ReportSource, figures, write_release_page, write_report
from mltc.export.report.figure_files import SOURCE_TABLES
from mltc.warehouse import open_warehouse
from support.build import query, records
from support.reports import (
    CHINESE_NAME,
    build_incidence_warehouse,
    copy_warehouse,
    find_layout_errors,
    list_labels,
    read_page,
    read_page_text,
)

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")


@pytest.fixture(scope="module")
def incidence_warehouse(tmp_path_factory, worker_id):
    return build_incidence_warehouse(tmp_path_factory, worker_id)


@pytest.fixture(scope="module")
def demo_source(demo_warehouse):
    with open_warehouse(demo_warehouse) as warehouse:
        yield ReportSource.from_warehouse(warehouse)


@pytest.fixture(scope="module")
def incidence_source(incidence_warehouse):
    with open_warehouse(incidence_warehouse) as warehouse:
        yield ReportSource.from_warehouse(warehouse)


@pytest.fixture
def without_figures(monkeypatch):
    """For tests of the page's text, which need not pay for drawing."""
    monkeypatch.setattr("mltc.export.report.save_figures", lambda *_, **__: [])


def get_label_texts(figure):
    return [label.get_text() for label in list_labels(figure)]


@pytest.mark.usefixtures("without_figures")
def test_overview_matches_warehouse(demo_warehouse, tmp_path):
    write_report(demo_warehouse, tmp_path)
    [(patient_count,)] = query(demo_warehouse, "select count(*) from patient.cohort")
    [(pair_count, inverse_count, supported_pair_count, adjusted_count)] = query(
        demo_warehouse,
        """select count(*), count_if(association = 'inverse'), count_if(is_supported), count_if(survives_adjustment)
        from results.condition_pairs where is_significant""",
    )
    [(trajectory_count, supported_count)] = query(
        demo_warehouse, "select count(*), count_if(is_supported) from results.trajectories"
    )
    text = read_page_text(tmp_path)
    assert f"Patients {patient_count:,} Conditions 40 Significant pairs {pair_count}" in text
    assert "with a record of intellectual disability" in text and "Analysed by the paper’s method" in text
    assert (
        f"supports {supported_count} of {trajectory_count} trajectories and {supported_pair_count} of {pair_count}"
        in text
    )
    assert f"In {inverse_count} inverse pairs" in text
    assert f"Of {pair_count} pairs, {adjusted_count} are still significant" in text
    assert "Synthetic data." in text and "must stay inside" not in text
    assert "They needed at least 1 condition" in text and "deregistration, or" not in text


@pytest.mark.usefixtures("without_figures")
def test_methods_state_the_design_that_ran(incidence_warehouse, tmp_path):
    sql = """update results.study_conditions set has_codes = condition in ('cancer', 'stroke', 'anaemia');
        update results.provenance set value = 'false' where name = 'is_synthetic'"""
    write_report(copy_warehouse(incidence_warehouse, tmp_path, sql), tmp_path)
    text = read_page_text(tmp_path)
    for expected in (
        "must stay inside the secure environment",
        "Analysed by the incidence method",
        "registered for at least 365 days",
        "They needed a record of diabetes. Follow-up started no earlier than that record.",
        "death, deregistration, or the end of the study",
        "40 conditions, of which 3 had codes",
        "built-in code lists are model-labelled",
        "calendar period, deprivation quintile and number of conditions",
        "other conditions recorded on that day were prevalent",
        "Such a condition was dated at the record that confirmed it",
        "over 5 years after an incident A",
        "Cochran’s Q",
        "over sex, age, deprivation quintile and period",
        "whether a transition was stronger in the cohort",
        "A prefix rate ratio compares",
        "As a check, we repeated this",
        "the last of which could be death",
        "Each step was a significant transition",
    ):
        assert expected in text


@pytest.mark.usefixtures("without_figures")
def test_table_1_has_a_column_for_each_population(incidence_warehouse, tmp_path):
    write_report(incidence_warehouse, tmp_path)
    ages = query(
        incidence_warehouse,
        """select format('{:.1f} ({:.1f}–{:.1f})', median, lower_quartile, upper_quartile)
        from results.baseline_characteristics where characteristic = 'age_at_entry' order by population_order""",
    )
    text = read_page_text(tmp_path)
    assert "Characteristic Cohort Males Females Comparison group" in text
    assert f"Age at entry, years {' '.join(age for (age,) in ages)}" in text


@pytest.mark.usefixtures("without_figures")
def test_uninformative_columns_and_tables_are_omitted(incidence_warehouse, tmp_path):
    sql = """delete from results.baseline_characteristics where population = 'female';
        update results.baseline_characteristics set population = 'all' where population = 'male';
        update results.trajectories set prefix_rate_ratio = 0, prefix_rate_ratio_low = null;
        update results.replication set outcome = 'no_such_stratum'"""
    write_report(copy_warehouse(incidence_warehouse, tmp_path, sql), tmp_path)
    text = read_page_text(tmp_path)
    assert "Characteristic Cohort Comparison group" in text
    assert "Prefix rate ratio" not in text and "Replication of" not in text


@pytest.mark.usefixtures("without_figures")
def test_release_page_lists_multimorbidity_for_every_group(demo_warehouse, tmp_path):
    names = ("provenance", "study_conditions", "characteristics")
    tables = {name: records(demo_warehouse, f"from release.{name} order by all") for name in names}
    write_release_page(tables, tmp_path)
    assert read_page(tmp_path).count("<td>Males</td>") == sum(row["sex"] == "male" for row in tables["characteristics"])


def test_cluster_scores_omit_strata_with_one_cluster(demo_source):
    expected = {
        demo_source.get_stratum_name(row["stratum"]) for row in demo_source.get_clusters() if row["cluster"] > 1
    }
    assert {axes.get_title("left") for axes in figures.plot_cluster_scores(demo_source).axes} == expected
    assert len(expected) < len(demo_source.strata)


def test_cluster_network_shows_condition_shares_and_inverse_steps(demo_source, demo_warehouse):
    clusters = query(
        demo_warehouse,
        """select stratum, cluster, bool_or(has_inverse_step), list([condition_1, condition_2, condition_3])
        from results.trajectories group by all""",
    )
    short_names = dict(query(demo_warehouse, "select condition, short_name from results.study_conditions"))
    for stratum, cluster, has_inverse_step, paths in clusters:
        labels = get_label_texts(figures.plot_cluster_network(demo_source, stratum, cluster))
        counts = Counter(short_names[condition] for path in paths for condition in path)
        percents = {name: 100 * count / len(paths) for name, count in counts.items()}
        expected = {f"{name}  {'<1' if percent < 1 else round(percent)}%" for name, percent in percents.items()}
        assert {label for label in labels if label.endswith("%")} == expected
        assert ("Inverse: rarer than chance" in labels) == has_inverse_step
    assert any(has_inverse_step for _, _, has_inverse_step, _ in clusters)


def test_transition_figure_plots_the_pooled_rate_ratios(incidence_source, incidence_warehouse):
    expected = query(
        incidence_warehouse,
        "select rate_ratio from results.transitions where stratum = 'all' and is_significant order by 1 desc",
    )
    [axes] = figures.plot_transitions(incidence_source).axes
    assert [(x,) for x, _ in axes.collections[-1].get_offsets()] == expected


@pytest.mark.parametrize("kind", SOURCE_TABLES)
def test_labels_are_legible(kind, demo_source, incidence_source):
    arguments = {
        "pair_matrix": ["female_45_plus"],
        "pair_network": ["male_under_45"],
        "cluster_network": ["female_45_plus", 1],
    }
    source = incidence_source if kind.startswith(("comparison", "transition")) else demo_source
    figure = getattr(figures, f"plot_{kind}")(source, *arguments.get(kind, []))
    assert find_layout_errors(figure) == []
    assert "SYNTHETIC DATA: describes no real patients." in get_label_texts(figure)


def test_unknown_stratum_raises(demo_source):
    with pytest.raises(figures.EmptyFigureError, match="stratum 'males'"):
        figures.plot_pair_matrix(demo_source, "males")


def test_all_figures_adds_strata_and_pngs(incidence_warehouse, tmp_path, monkeypatch, caplog):
    def list_figures(_):
        return [("transitions", ("all",), True), ("transitions", ("female",), False), ("causes_of_death", (), True)]

    monkeypatch.setattr("mltc.export.report.figure_files._list_figures", list_figures)
    with warnings.catch_warnings(action="error"), caplog.at_level(logging.WARNING):
        files = write_report(incidence_warehouse, tmp_path, all_figures=True)
    assert {file.path for file in files} == {path.relative_to(tmp_path) for path in tmp_path.rglob("*.*")}
    assert sorted(path.name for path in tmp_path.glob("figures/*")) == [
        f"transitions{stratum}.{suffix}" for stratum in ("-2-female", "") for suffix in ("png", "svg")
    ]
    assert read_page(tmp_path).count("<figure") == 1
    # Missing glyphs give at most one message, and none where a font has them.
    assert len(caplog.records) <= 1
    assert CHINESE_NAME in (tmp_path / "figures/transitions.svg").read_text(encoding="utf-8")


def test_release_page_is_static_and_shows_only_its_tables(demo_warehouse, tmp_path):
    names = ("provenance", "study_conditions", "stratum_summary", "cohort_flow", "trajectories", "condition_pairs")
    tables = {name: records(demo_warehouse, f"from release.{name} order by all") for name in names}
    tables["cohort_flow"][0]["blank_columns"] = {"n_excluded"}
    tables["cohort_flow"][1]["n_excluded"] = None
    files = write_release_page(tables, tmp_path)

    assert {file.path.as_posix() for file in files} == {
        "report.html",
        "figures/cohort-flow.png",
        "figures/trajectories.png",
    }
    page, text = read_page(tmp_path), read_page_text(tmp_path)
    assert [marker for marker in ("<script", "json", "data:", "http") if marker in page.replace("data:<", "")] == []
    assert "rounded to multiples of 5" in text and "does not always mean small" in text
    first, second = tables["cohort_flow"][:2]
    assert f"{first['n_remaining']:,} – {second['description']} {second['n_remaining']:,} withheld" in text
    assert f"Shows the first 25 rows of {len(tables['trajectories'])}" in text
    assert "Prevalence" not in text and "Explorer" not in text
    # A setting that the release omits would leave a gap in a sentence.
    assert " ." not in text and "( " not in text and " )" not in text


@pytest.mark.usefixtures("without_figures")
def test_release_page_does_not_call_an_uncounted_value_withheld(demo_warehouse, tmp_path):
    tables = {name: records(demo_warehouse, f"from release.{name}") for name in ("provenance", "study_conditions")}
    row = {"stratum_name": "Males", "trajectory_name": "A → B → C", "n_patients_in_source": 20, "n_patients": 15}
    tables["replication"] = [
        row | {"outcome": "replicated"},
        row | {"outcome": "too_few_patients", "n_patients": None},
        row | {"outcome": "no_such_condition", "n_patients": None, "blank_columns": {"n_patients"}},
    ]
    write_release_page(tables, tmp_path)
    text = read_page_text(tmp_path)
    assert "20 withheld Too few patients" in text and "20 – No such condition" in text


# 1,200 conditions with long names, and more significant results of each kind than the page may hold.
ENLARGE_STUDY = """
    create macro get_id(number) as 'c' || (number % 1200);
    create macro get_name(number) as 'Other disorders of the system, not elsewhere classified ' || (number % 1200);
    create temp table steps as
    select i, get_id(i) as a, get_id(i + 1 + i // 1200) as b, get_name(i) as name from range(12000) as numbers (i);

    insert into results.study_conditions (condition, condition_name, short_name, body_system)
    select a, name, a, 'Chapter ' || i % 16 from steps where i < 1200;

    insert into results.transitions
    select template.* replace (a as from_condition, b as to_condition)
    from steps, (select distinct on (stratum) * from results.transitions where is_significant) as template;

    insert into results.transition_risks
    select template.* replace (a as from_condition, b as to_condition)
    from steps, (select distinct on (stratum, horizon_years) * from results.transition_risks) as template
    where i < 2000;

    insert into results.condition_pairs
    select template.* replace (a as condition_a, b as condition_b, name as condition_a_name, name as condition_b_name)
    from steps, (from results.condition_pairs where is_significant limit 1) as template;

    insert into results.trajectories
    select template.* replace (a as condition_1, b as condition_2, get_id(i + 600) as condition_3)
    from steps, (from results.trajectories limit 1) as template;
"""


def test_large_study_is_grouped_and_under_15_mb(incidence_warehouse, tmp_path):
    write_report(copy_warehouse(incidence_warehouse, tmp_path, ENLARGE_STUDY), tmp_path)
    assert (tmp_path / "report.html").stat().st_size < 15_000_000
    assert (tmp_path / "figures/transition-systems.svg").exists()
    text = read_page_text(tmp_path)
    assert "Stratum Body system Transition" in text and "Shows the first 2,000 rows of 36," in text
