"""Reads a finished study's tables, and plots them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate

from mltc.errors import WarehouseError
from mltc.export.report import ReportSource, figures
from mltc.warehouse import open_warehouse

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

_SCHEMAS = ("results", "patient", "release")


def _create_plot_method[**P](
    plot: Callable[Concatenate[ReportSource, P], Figure],
) -> Callable[Concatenate[Results, P], Figure]:
    @wraps(plot)
    def call_plot(results: Results, /, *args: P.args, **kwargs: P.kwargs) -> Figure:
        with open_warehouse(results.warehouse_path) as warehouse:
            return plot(ReportSource.from_warehouse(warehouse), *args, **kwargs)

    return call_plot


@dataclass(frozen=True)
class Results:
    """A study's warehouse. Each call opens it read-only and closes it, so nothing blocks a rerun."""

    warehouse_path: Path

    def list_tables(self) -> dict[str, str]:
        """Return the description of each table, by `schema.table`."""
        with open_warehouse(self.warehouse_path) as warehouse:
            return {
                f"{schema}.{table}": description
                for schema in _SCHEMAS
                for table, description in warehouse.list_tables(schema).items()
            }

    def read_table(self, name: str) -> DataFrame:
        """Return a table such as `patient.cohort`, sorted by its columns. The default schema is `results`."""
        tables = self.list_tables()
        if (qualified_name := name if "." in name else f"results.{name}") not in tables:
            raise WarehouseError(
                f"{self.warehouse_path}: no table {qualified_name}. `list_tables()` returns the names."
            )
        return self.query("from query_table(?) order by all", [qualified_name])

    def query(self, sql: str, parameters: Sequence[Any] | dict[str, Any] = ()) -> DataFrame:
        """Return the rows of a DuckDB query, with `parameters` bound to its `?` or `$name` placeholders."""
        with open_warehouse(self.warehouse_path) as warehouse:
            return warehouse.connection.execute(sql, parameters).df()

    plot_adjustment = _create_plot_method(figures.plot_adjustment)
    plot_causes_of_death = _create_plot_method(figures.plot_causes_of_death)
    plot_cluster_network = _create_plot_method(figures.plot_cluster_network)
    plot_cluster_profiles = _create_plot_method(figures.plot_cluster_profiles)
    plot_cluster_scores = _create_plot_method(figures.plot_cluster_scores)
    plot_cohort_flow = _create_plot_method(figures.plot_cohort_flow)
    plot_comparison = _create_plot_method(figures.plot_comparison)
    plot_comparison_rates = _create_plot_method(figures.plot_comparison_rates)
    plot_pair_matrix = _create_plot_method(figures.plot_pair_matrix)
    plot_pair_network = _create_plot_method(figures.plot_pair_network)
    plot_prevalence = _create_plot_method(figures.plot_prevalence)
    plot_survival = _create_plot_method(figures.plot_survival)
    plot_trajectories = _create_plot_method(figures.plot_trajectories)
    plot_transition_network = _create_plot_method(figures.plot_transition_network)
    plot_transition_systems = _create_plot_method(figures.plot_transition_systems)
    plot_transitions = _create_plot_method(figures.plot_transitions)


def open_results(output_directory: str | PathLike[str]) -> Results:
    """Open the output directory of a run, or a warehouse file. Raises StudyError if it has no results."""
    with open_warehouse(Path(output_directory)) as warehouse:
        warehouse.require_tables("results", "provenance")
        return Results(warehouse.path.absolute())
