"""Divides the project's nodes between the engines, by its graph and the `records` tag."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class BuildPlan:
    """The names of the nodes built in each step, and of the tables copied between the steps."""

    before_spark: set[str]
    spark_inputs: set[str]
    on_spark: set[str]
    spark_outputs: set[str]
    after_spark: set[str]


def plan_build(manifest: Any, selected: set[str]) -> BuildPlan:
    nodes = {node.name: node for node in manifest.nodes.values()}
    tests = {name for name, node in nodes.items() if node.resource_type == "test"}
    ephemeral = {name for name, node in nodes.items() if node.config.materialized == "ephemeral"}

    def get_parents(names: set[str]) -> set[str]:
        """Return the stored relations that `names` read, directly or through ephemeral models."""
        parents = {manifest.nodes[key].name for name in names for key in nodes[name].depends_on_nodes}
        return parents - ephemeral | (get_parents(parents & ephemeral) if parents & ephemeral else set())

    records = {name for name in nodes.keys() - tests - ephemeral if "records" in nodes[name].tags}
    spark_inputs = get_parents(records) - records
    before_spark = set(spark_inputs)
    while ancestors := get_parents(before_spark) - before_spark:
        before_spark |= ancestors
    # A test that reads only record-level tables runs on Spark, unless they are all copied back anyway.
    record_tests = {name for name in tests if (parents := get_parents({name})) and parents <= records}
    spark_outputs = get_parents(nodes.keys() - ephemeral - records - record_tests) & records
    on_spark = records | {name for name in record_tests if not get_parents({name}) <= spark_outputs}
    return BuildPlan(
        before_spark=before_spark - {"input_tables"},
        spark_inputs=spark_inputs,
        on_spark=on_spark & selected,
        spark_outputs=spark_outputs & selected,
        # Building `settings` again applies the study's resource limits to the new DuckDB process.
        after_spark=selected - before_spark - on_spark - ephemeral | {"settings"},
    )
