"""Builds the record-level models on Spark, between two builds on DuckDB."""

import logging
import os
from collections.abc import Sequence
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path

from mltc.config import Study
from mltc.dbt.runner import build_on_duckdb, list_nodes, parse_project, select_by_name
from mltc.errors import EngineError
from mltc.load.inventory import build_inventory
from mltc.paths import get_scratch_directory
from mltc.spark.local_session import local_session
from mltc.spark.plan import BuildPlan, plan_build
from mltc.spark.raw_tables import create_raw_views, load_spark_extract
from mltc.spark.table_transfer import TableTransfer
from mltc.spark.target import SparkTarget
from mltc.worker import Worker

_logger = logging.getLogger(__name__)


def build_with_spark(study: Study, warehouse: Path, selection: Sequence[str]) -> None:
    if not (find_spec("pyspark") and find_spec("dbt.adapters.spark")):
        raise EngineError('`engine: spark` needs an extra. In a clone: pip install ".[spark]"')
    manifest = parse_project(warehouse)
    plan = plan_build(manifest, list_nodes(warehouse, manifest, selection))
    # Java and its memory are released only when the process that started it exits.
    with Worker() as worker:
        worker.submit(_build_records, study, warehouse.resolve(), plan)
        worker.wait_for_result()
    build_on_duckdb(study, warehouse, manifest, select_by_name(plan.after_spark))


def _build_records(study: Study, warehouse: Path, plan: BuildPlan) -> None:
    # Java inherits standard error, and may quote records on it.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    _logger.info("Connecting to Spark")
    session = nullcontext() if study.spark_cluster else local_session(study, get_scratch_directory(warehouse))
    with session, SparkTarget(study, warehouse) as target, TableTransfer(study, warehouse, target) as transfer:
        _logger.info("Reading the input tables")
        extract = load_spark_extract(study, target, transfer)
        transfer.write_to_duckdb("input_tables", build_inventory(extract))
        build_on_duckdb(study, warehouse, parse_project(warehouse), select_by_name(plan.before_spark))
        if plan.on_spark:
            transfer.copy_to_spark(plan.spark_inputs)
            create_raw_views(extract, target, transfer)
            target.build(plan.on_spark)
            transfer.copy_to_duckdb(plan.spark_outputs)
