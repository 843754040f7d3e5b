"""The summary that a run prints when it ends."""

import json
from pathlib import Path

from duckdb import DuckDBPyRelation
from rich import box
from rich.console import Console
from rich.table import Column, Table

from mltc.warehouse import open_warehouse

_MAX_STRATA = 20
_MAX_TRANSITIONS = 10
_STRATA = """
    select
        strata.stratum_name as "Stratum",
        strata.n_patients as "Patients",
        strata.significant_pair_count as "Significant pairs",
        strata.trajectory_count as "Trajectories",
        strata.cluster_count as "Clusters"
    from results.stratum_summary as strata
    order by strata.stratum_number
"""
_TRANSITIONS = """
    select
        from_condition_name as "From",
        to_condition_name as "To",
        n_events as "Patients",
        coalesce(format('{:.2f} ({:.2f} to {:.2f})', rate_ratio, rate_ratio_low, rate_ratio_high), 'unbounded')
            as "Rate ratio (95% CI)"
    from results.transitions
    where stratum = 'all' and is_significant
    order by rate_ratio_low desc nulls last, from_condition, to_condition
"""
_TRANSITION_COUNTS = """
    select count(*) filter (is_significant), count(*) filter (is_tested) from results.transitions where stratum = 'all'
"""


def print_summary(warehouse_path: Path) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 120
    # Rich would exit with status 1 if the reader, such as `head`, had closed the pipe.
    with open_warehouse(warehouse_path) as warehouse, console.capture() as capture:
        sql = warehouse.connection.sql
        facts = {
            name: json.loads(value) for name, value in sql("select name, value from results.provenance").fetchall()
        }
        console.print(f"\nMethod: {facts['method']}{'. Synthetic data.' if facts['is_synthetic'] else ''}")
        console.print(_build_table(sql(_STRATA), _MAX_STRATA))
        [(significant_count, tested_count)] = sql(_TRANSITION_COUNTS).fetchall()
        console.print(f"Transitions, strata pooled: {significant_count:,} significant of {tested_count:,} tested.")
        console.print(_build_table(sql(_TRANSITIONS), _MAX_TRANSITIONS) if significant_count else "")
        for (note,) in sql("select note from results.notes order by stratum nulls first, note").fetchall():
            console.print(note, soft_wrap=True)
    print(capture.get())


def _build_table(relation: DuckDBPyRelation, max_row_count: int) -> Table:
    rows = relation.fetchall()
    columns = [
        Column(name, justify="left" if column_type.id == "varchar" else "right")
        for name, column_type in zip(relation.columns, relation.types, strict=True)
    ]
    caption = f"{len(rows) - max_row_count:,} more in the report" if len(rows) > max_row_count else None
    table = Table(*columns, box=box.SIMPLE_HEAD, caption=caption, caption_justify="left")
    for row in rows[:max_row_count]:
        table.add_row(*(f"{value:,}" if isinstance(value, int) else value for value in row))
    return table
