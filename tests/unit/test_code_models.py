"""The code models, rendered without dbt and run on a few distinct codes."""

from functools import cache

import duckdb
import pyarrow as pa
import pytest
from jinja2 import Environment

from mltc.codelists import Condition, Rule
from mltc.codelists.matching import load_macros
from mltc.codelists.rule_resolution import Codelists
from mltc.config.codes import MAX_CONDITIONS
from mltc.paths import PROJECT

MODELS = [
    "config/code_rules",
    *(f"intermediate/codes/{name}" for name in ("int_codes_normalized", "int_codes_resolved", "conditions")),
    "intermediate/codes/int_code_violations",
]
RULES = [
    *(Rule("diabetes", system, "C10", "stem") for system in ("read2", "ctv3")),
    Rule("diabetes", "icd10", "E11", "stem"),
    Rule("diabetes", "icd10", "O244", "stem", is_excluded=True),
    Rule("diabetes", "snomed", "73211009", "exact"),
    Rule("autism", "icd9", "299", "stem"),
]
CONDITIONS = [Condition("autism", "Autism", "Autism", is_flag=True), Condition("diabetes", "Diabetes", "Diabetes")]


@cache
def render_model(path):
    template = Environment().from_string((PROJECT / f"models/{path}.sql").read_text(encoding="utf-8"))
    return template.render(vars(load_macros()), ref=lambda _, name: name)


def run_models(counts, mappings=(), rules=RULES, conditions=CONDITIONS, ignored=()):
    """`counts` maps "system code" to its number of GP records; a mapping is "system code system code"."""
    connection = duckdb.connect(config={"threads": 1})
    counted = [
        dict(zip(("code_system", "code"), key.split(maxsplit=1), strict=True))
        | {"code_number": number, "source": "gp_events", "problem": None, "record_count": count}
        for number, (key, count) in enumerate(counts.items())
    ]
    mapping_type = pa.struct(dict.fromkeys(["code_system", "code", "mapped_code_system", "mapped_code"], pa.string()))
    for name, table in {
        "condition_definitions": Codelists(conditions, rules).build_nested_table(),
        "int_codes_counted": pa.Table.from_pylist(counted),
        "input_layer__code_mappings": pa.Table.from_struct_array(
            pa.array([tuple(mapping.split()) for mapping in mappings], mapping_type)
        ),
        "settings": pa.table({"ignore_code_systems": pa.array([ignored], pa.list_(pa.string()))}),
    }.items():
        connection.register(name, table)
    for path in MODELS:
        connection.execute(f"create table {path.rpartition('/')[2]} as {render_model(path)}")
    return lambda sql: connection.sql(sql).fetchall()


@pytest.mark.parametrize(
    ("counts", "arguments", "expected"),
    [
        ({"read2 C10..": 95, "local 1": 5}, {}, None),
        ({"read2 C10..": 94, "local 1": 3, "other 1": 3}, {}, "6 of 100 records are in a code system that no list"),
        ({"read2 C10..": 50, "local 1": 50}, {"ignored": ["local"]}, None),
        ({"read2 C10..": 50, "loinc 1": 50}, {}, None),
        ({"ctv3 C10..": 94, "ctv3 X40J4": 6}, {}, "(ctv3); the limit is 5%. Read codes that start with X or Y"),
        ({"read2 C10..": 94, "read2 X40J4": 6}, {}, "`code_system: ctv3`"),
        ({"read2 C10..": 94, "read2 X40J4": 6}, {"ignored": ["ctv3"]}, None),
        ({"ctv3 X40J4": 6}, {"rules": [Rule("diabetes", "ctv3", "X40J5", "exact")]}, None),
        # A whole table can serve only the flags, but half of one cannot.
        ({"icd9 2990": 50}, {}, None),
        ({"icd9 4280": 50, "icd10 E11": 50}, {}, "(icd9)"),
        ({"medcode 1": 94, "medcode 2": 6}, {"mappings": ["medcode 1 read2 H33.."]}, "medical dictionary"),
    ],
)
def test_run_stops_when_over_five_percent_cannot_match(counts, arguments, expected):
    problems = [problem for (problem,) in run_models(counts, **arguments)("from int_code_violations")]
    assert [expected in problem for problem in problems] == [True] if expected else problems == []


def test_mapped_code_counts_once_unless_any_mapping_is_excluded():
    mappings = ["med 1 read2 C10F.", "med 1 snomed 73211009", "med 2 snomed 73211009", "icd10 O24.4 snomed 73211009"]
    query = run_models({"med 1": 1, "med 2": 1, "icd10 O24.4": 1, "icd10 O244 E119": 1}, mappings)
    assert query("select code_number, code_system, clean_code from int_codes_resolved order by all") == [
        (0, "read2", "C10F."),
        (1, "snomed", "73211009"),
        (3, "icd10", "E119"),
    ]


@pytest.mark.parametrize(("is_replacement", "expected"), [(True, [(1,)]), (False, [(0,), (1,)])])
def test_list_in_the_recorded_system_replaces_builtin_lists_of_mapped_codes(is_replacement, expected):
    rule = Rule("diabetes", "med", "2", "exact", origin="ours.csv", is_replacement=is_replacement)
    query = run_models({"med 1": 1, "med 2": 1}, ["med 1 read2 C10F."], [*RULES, rule])
    assert query("select code_number from int_codes_resolved order by all") == expected


def test_conditions_of_a_set_need_a_record():
    conditions = [Condition(name, name, name, is_from_set=True) for name in ("e11", "i10", "j45")]
    rules = [Rule(row.condition, "icd10", row.name.upper(), "stem", origin="set") for row in conditions]
    query = run_models({"icd10 J459": 1, "icd10 E11": 1}, (), [*RULES[-1:], *rules], [CONDITIONS[0], *conditions])
    assert query("select condition_number, condition, has_codes, has_records from conditions order by all") == [
        (1, "autism", False, False),
        (2, "e11", True, True),
        (3, "j45", True, True),
    ]


@pytest.mark.parametrize(
    ("count", "expected"),
    [(0, "no record has a code"), (MAX_CONDITIONS, None), (MAX_CONDITIONS + 1, "3,001 of its conditions")],
)
def test_set_needs_between_one_and_3000_recorded_conditions(count, expected):
    conditions = [Condition(*[f"c{number}"] * 3, is_from_set=True) for number in range(count + 1)]
    rules = [Rule(row.condition, "local", "a" if index else "b", "exact") for index, row in enumerate(conditions)]
    problems = [problem for (problem,) in run_models({"local a": 1}, (), rules, conditions)("from int_code_violations")]
    assert [expected in problem for problem in problems] == [True] if expected else problems == []
