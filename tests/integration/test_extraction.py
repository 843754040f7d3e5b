"""`mltc extract-sql`, run on a real PostgreSQL server. Every record is synthetic."""

import random
import re
import shutil
from datetime import date

import pyarrow as pa
import pytest

from mltc.cli import main
from mltc.codelists import match_codes, resolve_codelists
from mltc.config.loader import validate_study
from mltc.dbt.reuse import compute_fingerprint
from mltc.errors import StudyError
from mltc.load import load_extract
from mltc.load.inventory import build_inventory
from support.build import build, query
from support.extraction import (
    PADDED,
    SETUP,
    build_events,
    build_patients,
    load_synthetic,
    read_rows,
    run_extraction,
    write_script,
)
from support.postgres import start_server

STUDY = {"data": "extract"}
ONLY_EVENTS = [
    *(f"--without={table}" for table in ("registrations", "hospital_stays", "deaths")),
    *(f"--without=patients.{column}" for column in ("ethnic_group", "deprivation_quintile")),
]


@pytest.fixture(scope="module")
def server():
    with start_server() as running:
        running.run(SETUP)
        yield running


def create_schema(server, schema, **tables):
    server.run(f"create schema {schema}")
    for name, table in tables.items():
        server.load(f"{schema}.{name}", table, code=PADDED)
    return f"--schema={schema}"


def count_records(directory, **settings):
    """The records that the study reads of each table."""
    (directory / "scratch").mkdir(exist_ok=True)
    found = build_inventory(
        load_extract(validate_study(STUDY | {"study_folder": directory} | settings), directory / "scratch")
    )
    return {row["source_table"]: row["record_count"] for row in found.to_pylist() if row["is_found"]}


@pytest.fixture(scope="module")
def synthetic(server, tmp_path_factory):
    """By layout: the directory of the whole database, that of its extract, and the options that made it."""
    databases = {}
    for layout in ("sail", "standard"):
        full, filtered = (tmp_path_factory.mktemp(layout) for _ in range(2))
        options = load_synthetic(server, full, layout)
        run_extraction(server, filtered, STUDY | {"layout": layout}, *options)
        databases[layout] = full, filtered, options
    return databases


@pytest.mark.parametrize("layout", ["sail", pytest.param("standard", marks=pytest.mark.slow)])
def test_the_extract_gives_the_results_of_the_whole_database(synthetic, layout):
    # None of these was known when the extract was made.
    settings = {"study_end": date(2022, 12, 31), "use_earlier_records": layout == "sail", "stratify_by": []}
    settings |= {"min_trajectory_patients": 3}
    same = ["first_diagnoses", "cohort", "condition_pairs", "trajectories"]
    select = [f"+{model}" for model in (*same, "notes", "code_match_rates", "input_problems")]
    full, filtered = (
        build(
            directory,
            select,
            ["resource_type:test", "resource_type:unit_test"],
            **STUDY,
            **settings,
            layout=layout,
        )
        for directory in synthetic[layout][:2]
    )
    for model in same:
        # Ids that have been through a CSV file are text.
        schema = "patient" if model in same[:2] else "results"
        sql = f"select columns(*)::text from {schema}.{model} order by all"
        assert query(filtered, sql) == query(full, sql) != [], model

    filter_flags_sql = """
        select
            (select description like '%filtered extract%' from results.cohort_flow where step = 0),
            (select bool_or(note like 'Filtered extract%') from results.notes),
            (select bool_and(is_filtered and matched_share is null) from results.code_match_rates)
    """
    assert query(filtered, filter_flags_sql) == [(True, True, True)]
    assert query(full, filter_flags_sql) == [(False, False, False)]
    for size in (
        "max(n_remaining) from results.cohort_flow",
        "sum(record_count) from results.code_match_rates",
    ):
        assert query(filtered, f"select {size}") < query(full, f"select {size}")


def test_the_db2_script_exports_the_same_rows_and_is_read_without_headers(server, synthetic, tmp_path):
    _, filtered, options = synthetic["sail"]
    exported = run_extraction(server, tmp_path, STUDY | {"layout": "sail"}, *options, dialect="db2")
    files = sorted(set((filtered / "extract").iterdir()) - {filtered / "extract/mltc_extract.csv"})
    assert len(files) == 11
    for file in files:
        assert sorted(read_rows(exported / file.name)) == sorted(read_rows(file)[1:]), file.name
    assert count_records(tmp_path, layout="sail") == count_records(filtered, layout="sail")
    assert read_rows(filtered / "extract/mltc_episodes.csv")[0] == [
        *("prov_unit_cd", "spell_num_pe", "epi_num", "epi_str_dt")
    ]


def generate_spellings(rules, conditions):
    rng = random.Random(0)
    blanks = ["", "", " ", "\t", "\xa0", "  ", "\n"]
    # Every rule of the user's list, and a sample of the built-in ones.
    for rule in [rule for rule in rules if rule.condition == "gout" or rng.random() < 0.25]:
        system, code = rule.code_system, rule.code
        if system in ("read2", "ctv3"):
            child = (code + rng.choice("0zZy"))[:5]
            forms = [code, code.swapcase(), code[:-1], child, child.ljust(5, ".") + rng.choice(["00", "11"])]
            forms += [code.ljust(5, "."), code.ljust(5) + "12", code.ljust(5, "\xa0") + "00"]
        elif system in ("icd10", "icd10cm", "icd9"):
            forms = [
                code.lower(),
                f"{code[:3]}.{code[3:]}9",
                f"{code[0]} {code[1:]}",
                f"*{code}",
                code + "9D",
            ]
            forms += [code + rng.choice(["X", "-", "†", "*", "+", " A", ".-", "‡"]), code.replace("X", "-")]
            forms += [f"Z000,{code}", f"Z00.0 Z01.1 {code}", f"{code[:3].lstrip('0')}.{code[3:]}"]
        else:
            forms = [code, code + "0", code.upper()]
        yield from ((system, rng.choice(blanks) + form + rng.choice(blanks)) for form in forms)
    for row in conditions:
        for name in (row.condition, row.name, row.short_name):
            yield from (("condition", form) for form in (name, name.upper(), f" {name.replace(' ', '–')}.", "x"))


@pytest.mark.parametrize("dialect", ["postgres", "db2"])
def test_every_spelling_that_the_study_matches_is_exported(server, tmp_path, dialect):
    listed = [
        "snomed,22298006",
        "local,o'neill%_\\1",
        "local,é",
        "read2,1473.11",
        "icd10,M45X1",
        "icd9,042.1",
        "atc,M04%",
    ]
    text = "condition,code_system,code\n" + "".join(f"gout,{row}\n" for row in listed)
    (tmp_path / "gout.csv").write_text(text, encoding="utf-8")
    settings = STUDY | {"cohort": "everyone", "codelists": ["gout.csv"]}
    study = validate_study(settings | {"study_folder": tmp_path})
    conditions, rules = resolve_codelists(study)
    codes = sorted(set(generate_spellings(rules, conditions)))
    matched = {(row["code_system"], row["code"]) for row in match_codes(rules, codes, conditions).to_pylist()}
    assert len(matched) > 5000
    assert {system for system, _ in matched} == {rule.code_system for rule in rules} | {"condition"}

    def number_codes(*systems):
        return [(number, code) for number, (system, code) in enumerate(codes, 1) if system in systems]

    others = number_codes(*{rule.code_system for rule in rules} - {"read2"})
    schema = create_schema(
        server,
        f"spellings_{dialect}",
        patients=build_patients(len(codes)),
        gp_events=build_events(*number_codes("read2")),
        hospital_diagnoses=build_events(*others, code_system=[codes[number - 1][0] for number, _ in others]),
        condition_events=build_events(*number_codes("condition"), column="condition"),
    )
    options = [schema, *ONLY_EVENTS, "--with=condition_events", "--with=hospital_diagnoses.code_system"]
    directory = run_extraction(server, tmp_path, settings, *options, dialect=dialect)
    exported = {
        codes[int(row[0]) - 1]
        for table in ("gp_events", "hospital_diagnoses", "condition_events")
        for row in read_rows(directory / f"mltc_{table}.csv")
        if row[0].isdecimal()
    }
    assert matched - exported == set()
    assert len(exported - matched) < len(set(codes) - matched) / 2


@pytest.fixture(scope="module")
def small(server, tmp_path_factory):
    """Patient 1 has Down's syndrome and epilepsy, 2 has epilepsy, and 3 has a code in the other case."""
    directory = tmp_path_factory.mktemp("small")
    rows = [(3, "pj0.."), (1, "PJ0.."), (1, "F25.."), (1, "f25.."), (1, "246.."), (2, "F25..")]
    schema = create_schema(
        server,
        "small",
        patients=build_patients(3, region=["a", "b", "c"], name=["Ann", "Bea", "Cy"]),
        gp_events=build_events(*rows),
        hospital_diagnoses=build_events((2, "G40")),
        deaths=pa.table({"patient_id": [2], "death_date": [date(2015, 1, 1)], "cause_code": ["G40"]}),
    )
    options = [schema, *(option for option in ONLY_EVENTS if "deaths" not in option)]
    settings = {"drop_conditions": ["stroke"], "tables": {"deaths": "ignore"}}
    run_extraction(server, directory, STUDY | settings, *options, dialect="db2")
    return directory, settings, options


def test_only_the_needed_patients_codes_and_columns_are_exported_whatever_the_collation(small):
    directory, settings, _ = small
    assert read_rows(directory / "extract/mltc_patients.csv") == [["1", "F", "1960-01-01"]]
    codes = sorted(code.strip() for _, _, code in read_rows(directory / "extract/mltc_gp_events.csv"))
    assert codes == ["F25..", "PJ0.."]
    assert count_records(directory, **settings) == {"patients": 1, "gp_events": 2, "hospital_diagnoses": 0}


def test_a_narrower_study_can_use_the_extract(small):
    directory, settings, _ = small
    narrower = {"drop_conditions": ["stroke", "diabetes"], "tables": {"deaths": "ignore", "gp_events": {}}}
    assert count_records(directory, **narrower) == count_records(directory, **settings)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"cohort": "everyone"},
            "only patients with a code for intellectual_disability, and `cohort: everyone`",
        ),
        ({"cohort": "epilepsy"}, "codes for epilepsy would find others"),
        ({"cohort": ["intellectual_disability", "epilepsy"]}, "codes for epilepsy would find others"),
        ({"comparison_group": True}, "`comparison_group` requires the others"),
        ({"drop_conditions": []}, "without some codes for stroke"),
        ({"codelists": [{"path": "more.csv", "condition": "epilepsy"}]}, "without some codes for epilepsy"),
        ({"codelists": [{"path": "wide.csv", "condition": "intellectual_disability"}]}, "would find others"),
        ({"stratify_by": ["region"]}, "--with patients.REGION"),
        ({"tables": {}}, "deaths: the extract was made for a study that ignored it"),
        (
            {"tables": {"deaths": "ignore", "gp_events": {"code_system": "icd10"}}},
            "not selected by code as icd10",
        ),
        ({"layout": "sail", "tables": {}}, "has the standard layout"),
    ],
)
def test_a_study_that_needs_more_than_the_extract_holds_stops(small, change, message):
    directory, settings, _ = small
    (directory / "more.csv").write_text("code_system,code\nread2,246..\n", encoding="utf-8")
    (directory / "wide.csv").write_text("code_system,code\nread2,F25..\n", encoding="utf-8")
    with pytest.raises(StudyError, match=re.escape(message)):
        count_records(directory, **settings | change)


@pytest.mark.parametrize(
    ("name", "kept_lines", "message"),
    [
        ("mltc_extract.csv", None, "its manifest, mltc_extract.csv, is missing"),
        ("mltc_extract.csv", slice(1, None), "truncated or modified"),
        ("mltc_gp_events.csv", None, "mltc_gp_events.csv is missing"),
        ("mltc_gp_events.csv", slice(1), "exported 2 rows and the file has 1"),
        ("mltc_gp_events.csv", slice(0), "exported 2 rows and the file has 0"),
    ],
)
def test_an_incomplete_extract_stops_and_is_not_taken_for_the_last(small, tmp_path, name, kept_lines, message):
    directory, settings, _ = small
    file = shutil.copytree(directory / "extract", tmp_path / "extract") / name
    study = validate_study(STUDY | settings | {"study_folder": tmp_path})
    before = compute_fingerprint(study)
    lines = file.read_bytes().splitlines(keepends=True)
    file.unlink()
    if kept_lines:
        file.write_bytes(b"".join(lines[kept_lines]))
    assert compute_fingerprint(study) != before
    with pytest.raises(StudyError, match=message):
        count_records(tmp_path, **settings)


def test_a_cohort_of_several_conditions_exports_patients_with_any(server, small, tmp_path):
    settings = {"cohort": ["intellectual_disability", "epilepsy"]}
    run_extraction(server, tmp_path, STUDY | settings, *small[2])
    assert (
        count_records(tmp_path, **settings)["patients"] == count_records(tmp_path, cohort="epilepsy")["patients"] == 2
    )


def test_an_extract_of_everyone_serves_any_cohort(server, small, tmp_path):
    run_extraction(server, tmp_path, STUDY | {"comparison_group": True}, *small[2])
    expected = {"patients": 3, "gp_events": 3, "hospital_diagnoses": 1, "deaths": 1}
    assert count_records(tmp_path, cohort="epilepsy") == count_records(tmp_path, cohort="everyone") == expected


def test_what_the_filter_would_hide_still_stops_the_study(server, tmp_path):
    schema = create_schema(
        server,
        "faulty",
        patients=build_patients(3),
        gp_events=build_events((1, "PJ0.."), code_system=["read2"]),
        hospital_diagnoses=build_events((1, "84757009")),
        condition_events=build_events((1, "epilepsy"), column="condition"),
        deaths=pa.table({"patient_id": ["A1"], "death_date": [date(2015, 1, 1)], "cause_code": ["G40"]}),
    )
    run_extraction(server, tmp_path, STUDY, schema, *(option for option in ONLY_EVENTS if "deaths" not in option))
    with pytest.raises(StudyError) as caught:
        count_records(tmp_path)
    expected = [
        "--with gp_events.code_system",
        "hospital_diagnoses: in the database, no code is in any code list",
        "--with condition_events",
        "deaths: in the database, its ids join to almost no row",
    ]
    assert len(caught.value.problems) == len(expected)
    assert all(part in problem for part, problem in zip(expected, caught.value.problems, strict=True))


def test_sail_views_from_different_refreshes_stop_the_study(server, synthetic, tmp_path):
    server.run(
        "create view SAIL0000V.later as select prov_unit_cd, -spell_num_pe as spell_num_pe, epi_num, "
        "diag_cd_1234 from SAIL0000V.PEDW_DIAG_20230501"
    )
    options = [*synthetic["sail"][2], "--table=episode_diagnoses=later"]
    run_extraction(server, tmp_path, STUDY | {"layout": "sail"}, *options)
    with pytest.raises(StudyError, match="most rows join to nothing in hospital_stays"):
        count_records(tmp_path, layout="sail")


def test_mappings_are_honoured_and_names_stay_text(server, tmp_path):
    unusual_name = 'o\'neill "{{ 7 }}"; :x \\ --'
    create_schema(server, "mapped", patients=build_patients(4))
    wide = {"who": [1, 2, 3, 4], "order": [date(2010, 1, 1)] * 4, "flag": ["y"] * 4, "spare": ["x"] * 4}
    wide |= {unusual_name: ["Q90", "Z00", None, "Z00"], "second": [None, "f70.0", " Down's ", "G40"]}
    server.load('mapped."it\'s ""hes"""', pa.table(wide))
    mapping = {
        "source": 'mapped.it\'s "hes"',
        "columns": {"patient_id": "who", "event_date": "order", "code": [unusual_name, "second"]},
        "values": {"code": {"down's": "Q90"}},
        "keep": {"flag": "y"},
    }
    settings = {"tables": {"hospital_diagnoses": mapping, "gp_events": "ignore"}}
    directory = run_extraction(server, tmp_path, STUDY | settings, "--schema=mapped", *ONLY_EVENTS)
    header, *rows = read_rows(directory / "mltc_hospital_diagnoses.csv")
    assert header == ["who", "order", unusual_name, "second", "flag"]
    assert sorted(row[0] for row in rows) == ["1", "2", "3"]
    assert count_records(tmp_path, **settings) == {"patients": 3, "hospital_diagnoses": 6}


def test_sail_names_follow_the_options(tmp_path):
    options = ["--schema=sail1234v", "--prefix=C_", "--refresh=20230101", "--refresh=wlgp=20230401"]
    options += ["--key-suffix=E", "--with=patients.DEATH_DT", "--without=deaths.ALF_STS_CD"]
    options += ["--table=registrations=OTHER.WLGP_CLEAN_GP_REG_BY_PRAC_INCLNONSAIL_MEDIAN"]
    sql = " ".join(write_script(tmp_path, {"layout": "sail"}, *options).split())
    for expected in [
        '"ALF_E", "EVENT_DT", "EVENT_CD", "ALF_STS_CD" from "SAIL1234V"."C_WLGP_GP_EVENT_CLEANSED_20230401"',
        '"WOB", "DEATH_DT" from "SAIL1234V"."C_WDSD_SINGLE_CLEAN_AR_PERS_20230101"',
        '"END_DATE", "GP_DATA_FLAG" from "OTHER"."WLGP_CLEAN_GP_REG_BY_PRAC_INCLNONSAIL_MEDIAN"',
        '"DEATHCAUSE_DIAG_UNDERLYING_CD", "DEATH_DT_VALID" from',
        '"ATTEND_DT", "DIAG_CD_123", "DIAG_CD_4" from "SAIL1234V"."C_OPDW_OUTPATIENTS_DIAG_20230101"',
        '"ATTEND_DT", "ATTEND_CD", "ALF_STS_CD" from',
        'from "SAILW1234V"."RRDA_ETHN"',
    ]:
        assert expected in sql
    assert '_PE"' not in sql


def test_a_long_list_is_written_as_short_ascii_statements(tmp_path):
    codes = range(10**16 + 1, 10**16 + 200_000, 10)
    (tmp_path / "long.csv").write_text("code\n" + "\n".join(map(str, codes)), encoding="utf-8")
    settings = {"codelists": [{"path": "long.csv", "condition": "gout", "code_system": "snomed"}]}
    sql = write_script(tmp_path, settings, "--with=gp_events.code_system")
    assert set(map(int, re.findall(r"'(\d{17})\.'", sql))) >= set(codes)
    assert max(map(len, sql.split(";\n"))) < 32_000
    assert sql.isascii()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set=layout=omop"], "not omop"),
        (["--without=gp"], "`gp` is not one of"),
        (["--without=patients"], "requires patients"),
        (["--without=gp_events.code"], "gp_events: no column code"),
        (["--with=patients.name"], "reads no column named name"),
        (["--set=layout=sail", "--without=episodes"], "episode_diagnoses requires episodes"),
        (["--set=layout=sail", "--refresh=GP=20230101"], "--refresh has `GP`"),
        (["--schema=a\nb"], "cannot be a name"),
        ([f"--schema={'x' * 129}"], "1 to 128 bytes"),
        (["--set=tables={gp_events: {source: 'gp_*.csv'}}"], "--table gp_events=NAME"),
        (["--set=tables={gp_events: {columns: {code: 'diag_*'}}}"], "List the `code` columns"),
        (["--set=tables={deaths: {values: {patient_id: {a: b}}}}"], "must join on unchanged"),
        (
            ["--set=tables={gp_events: {code_system: local}, hospital_diagnoses: ignore}"],
            "No code for the cohort",
        ),
        (["--set=tables={deaths: {lookup: {source: a, key: b, columns: {cause_code: c}}}}"], "cannot have a `lookup`"),
        (["--out=study.yml"], "ends in .sql"),
    ],
)
def test_what_cannot_be_written_is_refused(tmp_path, capsys, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study.yml").write_text("data: extract", encoding="utf-8")
    assert main(["extract-sql", "study.yml", *options]) == 1
    output = capsys.readouterr()
    assert message in output.err
    assert not output.out
