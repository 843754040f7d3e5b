"""Compare two runs' significant transitions and pairs, trajectories and clusters."""

import argparse
import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mltc.errors import SettingError

if TYPE_CHECKING:
    from mltc.stats.agreement import StratumResults


@dataclass(frozen=True)
class RunResults:
    description: str
    strata: list[str]
    transition_strata: list[str]
    """`all` for the pooled transitions, then the strata that have their own. Empty if the table is absent."""
    results: defaultdict[str, StratumResults]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run_a", type=Path, help="an output directory of `mltc run`, or its warehouse.duckdb")
    parser.add_argument("run_b", type=Path, help="the run to compare it with")
    parser.add_argument("--list", action="store_true", help="also list each result that differs")


def run(args: argparse.Namespace) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    from mltc.stats import agreement

    a, b = _read_run(args.run_a), _read_run(args.run_b)
    strata = [stratum for stratum in a.strata if stratum in b.strata]
    transition_strata = [stratum for stratum in a.transition_strata if stratum in b.transition_strata]
    for label, side in {"A": a, "B": b}.items():
        print(f"{label}: {side.description}")
        if unmatched := [stratum for stratum in side.strata if stratum not in strata]:
            print(f"   Strata only in {label}, not compared: {', '.join(unmatched)}")
    if not strata and not transition_strata:
        raise SettingError("The runs share no stratum. Give both the same `stratify_by` and `age_breaks`.")

    console = Console(markup=False, emoji=False, highlight=False)
    differences = []
    for title, compared_strata, compare in [
        ("Significant transitions", transition_strata, agreement.compare_transitions),
        ("Significant pairs", strata, agreement.compare_pairs),
        ("Trajectories", strata, agreement.compare_trajectories),
        ("Clusters", strata, agreement.compare_clusters),
    ]:
        comparisons = {stratum: compare(a.results[stratum], b.results[stratum]) for stratum in compared_strata}
        if comparisons:
            columns = [Column(name, justify="right") for name in comparisons[compared_strata[0]].measures]
            table = Table(Column(title, overflow="fold"), *columns, box=box.SIMPLE_HEAD, show_edge=False)
            for stratum, comparison in comparisons.items():
                table.add_row(stratum, *map(str, comparison.measures.values()))
                differences += [f"{stratum}: {line}" for line in comparison.differences]
            console.print("", table)
    if args.list:
        print("", *differences or ["No differences."], sep="\n")


def _read_run(path: Path) -> RunResults:
    from mltc.stats.agreement import StratumResults
    from mltc.warehouse import open_warehouse

    results: defaultdict[str, StratumResults] = defaultdict(StratumResults)
    with open_warehouse(path) as warehouse:
        warehouse.require_tables("results", "provenance", "stratum_summary", "condition_pairs", "trajectories")

        def fetch_rows(query: str) -> list[tuple]:
            return warehouse.connection.sql(query).fetchall()

        facts = {name: json.loads(value) for name, value in fetch_rows("select name, value from results.provenance")}
        strata = [
            stratum for (stratum,) in fetch_rows("select stratum from results.stratum_summary order by stratum_number")
        ]
        for stratum, *pair, direction in fetch_rows(
            "select stratum, condition_a, condition_b, association, direction"
            " from results.condition_pairs where is_significant"
        ):
            results[stratum].pairs[tuple(pair)] = direction
        for stratum, cluster, *conditions in fetch_rows(
            r"select stratum, cluster, columns('^condition_\d$') from results.trajectories"
        ):
            results[stratum].clusters[tuple(filter(None, conditions))] = cluster

        transition_strata = []
        # Version 0.1.0 wrote no transitions, and had only the paper's method.
        if "transitions" in warehouse.list_tables("results"):
            tested_strata = {stratum for (stratum,) in fetch_rows("select distinct stratum from results.transitions")}
            transition_strata = ["all", *(stratum for stratum in strata if stratum in tested_strata - {"all"})]
            for stratum, *step in fetch_rows(
                "select stratum, from_condition, to_condition from results.transitions where is_significant"
            ):
                results[stratum].transitions.add(tuple(step))
        details = f"method: {facts.get('method', 'paper')}{', synthetic data' if facts.get('is_synthetic') else ''}"
        return RunResults(f"{warehouse.path} ({details})", strata, transition_strata, results)
