"""Runs the project's matching macros on an in-memory database, so that there is one matcher."""

from collections.abc import Iterable
from functools import cache
from types import SimpleNamespace
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
from jinja2 import Environment

from mltc.codelists.builtin import Condition, Rule, build_table, load_builtin_conditions
from mltc.paths import PROJECT

type Codes = Iterable[tuple[str, str]]


def match_codes(rules: list[Rule], codes: Codes, conditions: list[Condition] | None = None) -> pa.Table:
    """Return one row per (code_system, code), clean code and matched condition, with the deciding rule."""
    decisions = select_deciding_rules(rules, codes, conditions)
    return decisions.filter(pc.invert(decisions["is_excluded"]))


def select_deciding_rules(rules: list[Rule], codes: Codes, conditions: list[Condition] | None = None) -> pa.Table:
    """Return the rows of `match_codes` and those that an exclusion decided."""
    return _run_query(
        load_macros().select_deciding_rules(f"({load_macros().clean_codes('codes')})", "rules", "conditions"),
        codes,
        rules=build_table(rules, Rule),
        conditions=build_table(conditions or load_builtin_conditions(), Condition),
    )


def select_clean_codes(codes: Codes) -> pa.Table:
    """Return the clean_code of each code in each (code_system, code); it is null for an invalid code."""
    return _run_query(load_macros().clean_codes("codes"), codes)


def _run_query(sql: str, codes: Codes, **tables: pa.Table) -> pa.Table:
    code_type = pa.struct({"code_system": pa.string(), "code": pa.string()})
    tables["codes"] = pa.Table.from_struct_array(pa.array(set(codes), code_type))
    with duckdb.connect() as connection:
        for name, table in tables.items():
            connection.register(name, table)
        return connection.sql(sql).order("all").to_arrow_table()


@cache
def load_macros() -> Any:
    package = SimpleNamespace()
    source = "".join(file.read_text(encoding="utf-8") for file in (PROJECT / "macros/codes").glob("*.sql"))
    context = {"mltc_trajectories": package, "target": {"type": "duckdb"}}
    vars(package).update(vars(Environment().from_string(source, context).module))
    return package
