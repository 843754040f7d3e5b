"""The page's tables, by id."""

from mltc.export.report.source import ReportSource
from mltc.export.report.tables.associations import build_pair_tables, build_transition_tables
from mltc.export.report.tables.clusters import build_cluster_tables, build_robustness_tables
from mltc.export.report.tables.cohort import build_cohort_tables, build_quality_tables
from mltc.export.report.tables.columns import Table


def build_tables(source: ReportSource) -> dict[str, Table]:
    """Return the tables that have rows."""
    builders = (
        build_cohort_tables,
        build_transition_tables,
        build_pair_tables,
        build_cluster_tables,
        build_robustness_tables,
        build_quality_tables,
    )
    return {name: table for build in builders for name, table in build(source).items() if table.rows}
