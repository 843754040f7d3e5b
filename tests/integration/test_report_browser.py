"""The interactive report in Chromium: the explorer's numbers, search, downloads, keyboard use and printing."""

import csv
import re
import shutil
import subprocess
import warnings
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect, sync_playwright

from mltc.export.report import write_report
from support.build import query
from support.reports import CHINESE_NAME, MARKUP_NAME, build_incidence_warehouse, copy_warehouse

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")

FORMAT_RATE_RATIO = "format('{:.2f} ({:.2f}–{:.2f})', rate_ratio, rate_ratio_low, rate_ratio_high)"
EPILEPSY_STEPS = """
    select condition_b_name, n_a_first, median_a_first_years from results.condition_pairs
    where stratum = 'female_45_plus' and condition_a = 'epilepsy' and is_significant and direction != 'b_to_a'
    union all
    select condition_a_name, n_b_first, median_b_first_years from results.condition_pairs
    where stratum = 'female_45_plus' and condition_b = 'epilepsy' and is_significant and direction != 'a_to_b'
"""


@pytest.fixture(scope="module")
def open_report(tmp_path_factory):
    """Opens a warehouse's report without its figure files. A console message, dialog or request fails the module."""
    problems = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)

        def open_page(warehouse):
            directory = tmp_path_factory.mktemp("report")
            with warnings.catch_warnings(action="error"):
                write_report(warehouse, directory)
            shutil.rmtree(directory / "figures")
            page = browser.new_page(permissions=["clipboard-read", "clipboard-write"])
            for event in ("console", "pageerror", "dialog"):
                page.on(event, lambda problem: problems.append(problem))
            is_local = re.compile(r"data:|blob:|file:.*/report\.html").match
            page.on("request", lambda request: is_local(request.url) or problems.append(request))
            page.goto((directory / "report.html").as_uri())
            assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
            assert page.evaluate("[...document.querySelectorAll('a')].every((a) => document.querySelector(a.hash))")
            return page

        yield open_page
    assert problems == []


@pytest.fixture(scope="module")
def incidence_warehouse(tmp_path_factory, worker_id):
    return build_incidence_warehouse(tmp_path_factory, worker_id)


@pytest.fixture(scope="module")
def pages(open_report, demo_warehouse, incidence_warehouse):
    return {"paper": open_report(demo_warehouse), "incidence": open_report(incidence_warehouse)}


def reset_page(page):
    """Restore the filters and searches, which is much faster than reloading."""
    page.evaluate(
        """() => {
            document.forms.filters.reset();
            for (const input of document.querySelectorAll("[name=view], [type=search]")) {
                if (input.type === "search" && !input.value) continue;
                if (input.type === "search") input.value = "";
                input.dispatchEvent(new Event("input", { bubbles: true }));
            }
        }"""
    )
    return page


@pytest.fixture
def paper_page(pages):
    return reset_page(pages["paper"])


@pytest.fixture
def incidence_page(pages):
    return reset_page(pages["incidence"])


def read_rows(page, selector):
    """Return the displayed rows of a table, as dicts by column heading."""
    header, *rows = page.eval_on_selector(
        f"{selector} table", "(table) => [...table.rows].map((row) => [...row.cells].map((cell) => cell.textContent))"
    )
    return [dict(zip(header, row, strict=True)) for row in rows if row != ["None"]]


def download_file(page, selector):
    with page.expect_download() as download:
        page.dispatch_event(selector, "click")
    return download.value.path()


def download_rows(page, selector):
    with download_file(page, selector).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def search_table(page, name, text):
    page.fill(f"#{name}-table input", text)
    return download_rows(page, f"#{name}-table .buttons-csv")


def choose_options(page, **labels):
    for name, label in labels.items():
        page.select_option(f"[name={name}]", label=label)


def test_explorer_matches_pairs(paper_page, demo_warehouse):
    choose_options(paper_page, view="Females 45+: pairs", condition="Epilepsy")
    expected = {(name, f"{count:,}", f"{years:.1f}") for name, count, years in query(demo_warehouse, EPILEPSY_STEPS)}
    rows = read_rows(paper_page, "#after")
    assert expected and {(row["Condition"], row["Patients"], row["Median years"]) for row in rows} == expected
    pooled = dict(
        query(
            demo_warehouse,
            f"""select to_condition_name, {FORMAT_RATE_RATIO} from results.transitions
            where stratum = 'all' and from_condition = 'epilepsy'""",
        )
    )
    assert [row["Rate ratio (95% CI)"] for row in rows] == [pooled[row["Condition"]] for row in rows]
    expect(paper_page.locator("#view-summary")).to_contain_text("for all patients, not this stratum")
    [(patient_count,)] = query(
        demo_warehouse,
        "select n_patients from results.prevalence where population = 'female_45_plus' and condition = 'epilepsy'",
    )
    expect(paper_page.locator("#view-summary")).to_contain_text(f"Females 45+: {patient_count:,} with Epilepsy.")


@pytest.mark.parametrize(("side", "own", "other"), [("after", "from", "to"), ("before", "to", "from")])
def test_explorer_matches_transitions(incidence_page, incidence_warehouse, side, own, other):
    transitions = query(
        incidence_warehouse,
        f"""select {own}_condition_name, transitions.{other}_condition_name, format('{{:,}}', transitions.n_events),
            {FORMAT_RATE_RATIO}, format('{{:.1f}}', median_gap_years), format('{{:.1f}}%', 100 * risk)
        from results.transitions
        inner join (from results.transition_risks select stratum, from_condition, to_condition, horizon_years, risk)
            using (stratum, from_condition, to_condition)
        where stratum = 'female' and horizon_years = 1
        qualify {own}_condition = min({own}_condition) over ()""",
    )
    name = transitions[0][0]
    choose_options(incidence_page, view="Females: transitions", condition=name)
    columns = ("Condition", "Patients", "Rate ratio (95% CI)", "Median years", "1-year risk")
    assert {(name, *map(row.get, columns)) for row in read_rows(incidence_page, f"#{side}")} == set(transitions)

    [(excluded_count,)] = query(
        incidence_warehouse,
        f"""select count(*) from results.transitions
        where stratum = 'female' and {own}_condition_name = $${name}$$ and is_tested and not is_significant""",
    )
    assert (
        sum(map(int, re.findall(r"(\d+) (?:not|rate)", incidence_page.inner_text(f"#{side} > .note"))))
        == excluded_count
    )
    incidence_page.check("[name=showExcluded]")
    verdicts = [row["Verdict"] for row in download_rows(incidence_page, f"#{side} .buttons-csv")]
    assert sum(verdict.startswith("Left out") for verdict in verdicts) == excluded_count > 0


def test_network_filters_and_exports(paper_page, demo_warehouse):
    choose_options(paper_page, view="All patients: transitions", system="Circulatory")
    paper_page.fill("[name=minRatio]", "1.4")
    paper_page.fill("[name=minPatients]", "100")
    expected = query(
        demo_warehouse,
        """select from_condition_name, to_condition_name, n_events::text from results.transitions
        where stratum = 'all' and is_significant and rate_ratio >= 1.4 and n_events >= 100 and exists (
            from results.study_conditions
            where body_system = 'Circulatory' and condition in (from_condition, to_condition)
        )""",
    )
    rows = download_rows(paper_page, "#network-csv")
    assert expected and {(row["from_condition"], row["to_condition"], row["n_patients"]) for row in rows} == set(
        expected
    )
    labels = set(ElementTree.parse(download_file(paper_page, "#network-svg")).getroot().itertext())
    assert {"Circulatory", "All patients: transitions (synthetic data)"} <= labels


def test_cluster_filter_selects_its_steps_and_trajectories(paper_page, demo_warehouse):
    [(name, trajectory_count, step_count)] = query(
        demo_warehouse,
        """select cluster_name, any_value(clusters.trajectory_count), count(*)
        from results.clusters inner join results.cluster_steps using (stratum, cluster)
        where stratum = 'male_45_plus' and cluster = 2 group by all""",
    )
    choose_options(paper_page, view="Males 45+: pairs", cluster=f"Males 45+, cluster 2: {name}")
    expect(paper_page.locator("#network-note")).to_contain_text(f"of {step_count} matching steps")
    rows = download_rows(paper_page, "#matching-trajectories .buttons-csv")
    assert [(row["Stratum"], row["Cluster"]) for row in rows] == [("Males 45+", "2")] * trajectory_count


def test_clicking_the_network_shows_numbers(incidence_page, incidence_warehouse):
    def click_first_point(trace_index):
        point = incidence_page.locator("#network .trace").nth(trace_index).locator(".point").first
        point.scroll_into_view_if_needed()
        box = point.bounding_box()
        incidence_page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, delay=100)

    ratios = dict(
        query(
            incidence_warehouse,
            f"""select from_condition_name || ' → ' || to_condition_name, {FORMAT_RATE_RATIO}
            from results.transitions where stratum = 'all' and is_significant""",
        )
    )
    heading, numbers = incidence_page.locator("#selection h4"), incidence_page.locator("#selection dl")
    click_first_point(-3)
    expect(heading).to_contain_text("→")
    expect(numbers).to_contain_text(ratios[heading.text_content()])

    click_first_point(-1)
    expect(heading).not_to_contain_text("→")
    sql = "select condition_name, n_patients from results.prevalence where level = 'cohort'"
    expect(numbers).to_contain_text(f"{dict(query(incidence_warehouse, sql))[heading.text_content()]:,}")


def test_an_arrow_counts_only_its_direction(paper_page):
    rows = {row["Step"]: row for row in search_table(paper_page, "pair_steps", "epilepsy females 45+")}
    row = rows["Epilepsy → Chronic arthritis"]
    assert (row["Patients in this order"], row["Median years"]) == ("214", "5.9")


@pytest.mark.parametrize(
    ("text", "predicate"),
    [
        ("men 45+ diabetes", "stratum = 'male_45_plus' and trajectory_name like '%Diabetes%'"),
        ("women", "stratum like 'female%'"),
        ("CKD in women over 45", "stratum = 'female_45_plus' and trajectory_name like '%kidney%'"),
    ],
)
def test_search_understands_sexes_and_short_names(paper_page, demo_warehouse, text, predicate):
    [(expected,)] = query(demo_warehouse, f"select count(*) from results.trajectories where {predicate}")
    assert len(search_table(paper_page, "trajectories", text)) == expected > 0


def test_numeric_columns_sort_by_value(paper_page, demo_warehouse):
    paper_page.click("#pair_steps-table th:has-text('Corrected p')", click_count=1)
    [(largest,)] = query(demo_warehouse, "select max(corrected_p) from results.condition_pairs where is_significant")
    p_values = [float(row["Corrected p"]) for row in read_rows(paper_page, "#pair_steps-table")]
    assert p_values == sorted(p_values, reverse=True) and p_values[0] == pytest.approx(largest, rel=0.05)


def test_tables_and_figures_download_from_the_page_alone(paper_page, demo_warehouse):
    flow = download_rows(paper_page, "#cohort_flow-table .buttons-csv")
    expected = query(
        demo_warehouse, "select description, format('{:,}', n_remaining) from results.cohort_flow order by step"
    )
    assert [(row["Criterion"], row["Remaining"]) for row in flow] == expected
    [(cause_count,)] = query(demo_warehouse, "select count(*) from results.causes_of_death where n_deaths > 0")
    assert len(download_rows(paper_page, "#causes_of_death-table .buttons-csv")) == cause_count

    paper_page.click("#trajectories-table .buttons-copy")
    [(trajectory_count,)] = query(demo_warehouse, "select count(*) from results.trajectories")
    copied_text = paper_page.evaluate("navigator.clipboard.readText()")
    assert copied_text.count(" → ") >= 2 * trajectory_count and "SYNTHETIC DATA" in copied_text

    assert download_file(paper_page, "#overview [data-format=png]").read_bytes().startswith(b"\x89PNG")
    assert "Most frequent trajectories" in download_file(paper_page, "#overview [data-format=svg]").read_text("utf-8")


def test_keyboard_focus_stays_in_the_explorer(paper_page):
    button = paper_page.locator("#after .bar").first
    name = button.text_content()
    button.press("Enter")
    assert paper_page.evaluate("document.activeElement.textContent") == f"After {name}"


def test_adjustment_table_gives_the_corrected_p_and_threshold(paper_page):
    rows = download_rows(paper_page, "#adjustment-table .buttons-csv")
    assert rows and all(float(row["Adjusted p, corrected"]) >= 0.001 for row in rows)
    expect(paper_page.locator("#adjustment-table .note")).to_contain_text("is below 0.001")


def test_the_two_death_rates_have_distinct_headings(paper_page):
    assert paper_page.locator("th", has_text="Deaths per 100 person-years").all_text_contents() == [
        "Deaths per 100 person-years since first diagnosis (95% CI)",
        "Deaths per 100 person-years since completing a trajectory (95% CI)",
    ]


def test_user_names_stay_text(incidence_page):
    choose_options(incidence_page, view="Females: pairs", condition=MARKUP_NAME)
    expect(incidence_page.locator("#selection h4")).to_have_text(MARKUP_NAME)
    assert incidence_page.locator("img:not(figure > img)").count() == 0
    assert {"$a_{b$ <i>", "<b>$x$"} <= set(incidence_page.locator("#network text").all_text_contents())
    names = {row["Condition"] for row in download_rows(incidence_page, "#prevalence-table .buttons-csv")}
    assert {f"'{MARKUP_NAME}", CHINESE_NAME} <= names


def test_filters_apply_after_going_back(incidence_page):
    choose_options(incidence_page, view="Females: transitions", condition="Cancer")
    incidence_page.fill("[name=minPatients]", "999999")
    incidence_page.goto("about:blank")
    incidence_page.go_back()
    expect(incidence_page.locator("[name=minPatients]")).to_have_value("999999")
    expect(incidence_page.locator("#after h3")).to_have_text("After Cancer")
    expect(incidence_page.locator("#network-note")).to_contain_text("Shows 0 of 0")
    assert read_rows(incidence_page, "#matching-trajectories") == []


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not on PATH")
def test_printing_keeps_every_row_and_column(paper_page, demo_warehouse, tmp_path):
    paper_page.pdf(path=tmp_path / "report.pdf", prefer_css_page_size=True)
    text = subprocess.check_output(["pdftotext", "-layout", tmp_path / "report.pdf", "-"], encoding="utf-8")
    p_values = query(
        demo_warehouse, "select corrected_p from results.condition_pairs where is_significant and corrected_p > 1e-300"
    )
    assert {f"{p_value:.2g}" for (p_value,) in p_values} <= set(text.split())
    last_column = query(demo_warehouse, "select psychotropic_medication_percent from results.clusters")
    assert all(f"{percent:.1f}%\n" in text for (percent,) in last_column)
    assert all("SYNTHETIC DATA" in page_text for page_text in text.split("\f")[:-1])
    # The last row of a collapsed table.
    assert re.search(r"Setting +washout_days +0", text)
    assert len(read_rows(paper_page, "#pair_steps-table")) == 15


def test_network_labels_print_at_7_points_or_more(paper_page):
    paper_page.emulate_media(media="print")
    pixels = paper_page.eval_on_selector_all(
        "#network text",
        "(labels) => labels.map((label) => parseFloat(label.style.fontSize) * label.currentCSSZoom)",
    )
    paper_page.emulate_media(media="null")
    assert min(pixels) * 72 / 96 >= 7


def test_inverse_pair_is_marked(paper_page):
    choose_options(paper_page, view="Males under 45: pairs", condition="Epilepsy")
    verdicts = {row["Condition"]: row["Verdict"] for row in read_rows(paper_page, "#after")}
    assert verdicts["Mental illness"] == "Inverse pair"


def test_a_study_without_results_says_so(open_report, incidence_warehouse, tmp_path):
    emptied = ("transitions", "transition_risks", "transition_windows", "condition_pairs", "trajectories", "clusters")
    emptied += ("cluster_steps", "cluster_systems", "cluster_survival_rates", "comparison", "comparison_rates")
    page = open_report(
        copy_warehouse(incidence_warehouse, tmp_path, "".join(f"truncate results.{name};" for name in emptied))
    )
    expect(page.locator("#overview")).to_contain_text("None could be tested: a test needs 10 patients.")
    expect(page.locator("#overview")).to_contain_text("No trajectory was found.")
    assert page.locator("#explorer, #transitions, #clusters, #overview figure").count() == 0
