"""A dbt target on Spark. Every statement goes through dbt-spark, so any of its connection methods works."""

import hashlib
import json
import logging
import platform
from collections.abc import Collection
from pathlib import Path
from typing import Self

from mltc.config import Study
from mltc.dbt.runner import execute_statements, invoke_dbt, select_by_name
from mltc.errors import EngineError, StudyError
from mltc.paths import PROJECT, get_scratch_directory

_logger = logging.getLogger(__name__)

# A cluster's own defaults must not change a result.
SESSION = [
    "set spark.sql.ansi.enabled = false",
    "set spark.sql.session.timeZone = UTC",
    "set spark.sql.legacy.timeParserPolicy = CORRECTED",
    "set spark.sql.parser.escapedStringLiterals = false",
    "set spark.sql.variable.substitute = false",
    "set spark.sql.files.ignoreCorruptFiles = false",
    "set spark.sql.files.ignoreMissingFiles = false",
    "set spark.sql.parquet.outputTimestampType = TIMESTAMP_MICROS",
]


class SparkTarget:
    """A run's relations are in the target's schema, under a prefix of their own, and are dropped when it ends."""

    def __init__(self, study: Study, warehouse: Path) -> None:
        # The next run into the same output directory has the same prefix, so it drops what a killed one left.
        self.prefix = f"mltc_{hashlib.sha256(f'{platform.node()} {warehouse}'.encode()).hexdigest()[:12]}"
        self._is_cluster = bool(study.spark_cluster)
        self._scratch_directory = get_scratch_directory(warehouse)
        dbt_vars = {"mltc_table_prefix": self.prefix, "mltc_spark_session": SESSION}
        self._options = [*_get_profile_options(study), "--vars", json.dumps(dbt_vars)]
        self._manifest = invoke_dbt(["parse", *self._options], self._scratch_directory).result
        if self._manifest.metadata.adapter_type != "spark":
            raise EngineError("`spark_cluster` must name a dbt target of `type: spark`.")
        self._schema = self._manifest.nodes["model.mltc_trajectories.settings"].schema

    def __enter__(self) -> Self:
        if self._is_cluster:
            _logger.info("Tables on the cluster are named %s", self.get_relation("*"))
            self._drop_relations()
        return self

    def __exit__(self, _: object, failure: BaseException | None, __: object) -> None:
        if not self._is_cluster:  # A local session's tables are files in the scratch directory.
            return
        try:
            self._drop_relations()
        except StudyError as error:
            problems = failure.problems if isinstance(failure, StudyError) else error.problems
            raise EngineError(*problems, f"Drop the tables {self.get_relation('*')}: they may hold records.") from None

    def get_relation(self, model_name: str) -> str:
        return f"{self._schema}.{self.prefix}_{model_name}"

    def build(self, names: Collection[str]) -> None:
        invoke_dbt(["build", *self._options, *select_by_name(names)], self._scratch_directory, self._manifest)

    def execute(self, *statements: str) -> list[list[list[str]]]:
        """Return the rows of each statement, as text. They must be few, because they pass through dbt's events."""
        results = execute_statements([*SESSION, *statements], self._options, self._scratch_directory, self._manifest)
        return results[len(SESSION) :]

    def _drop_relations(self) -> None:
        pattern = f"in {self._schema} like '{self.prefix}_*'"
        tables, views = (
            {row[1] for row in rows} for rows in self.execute(f"show tables {pattern}", f"show views {pattern}")
        )
        if tables:
            self.execute(*(f"drop {'view' if name in views else 'table'} {self._schema}.{name}" for name in tables))


def _get_profile_options(study: Study) -> list[str]:
    if not (cluster := study.spark_cluster):
        return ["--profiles-dir", str(PROJECT), "--target", "spark"]
    directory = study.study_folder / cluster.profiles_folder.expanduser()
    if not (directory / "profiles.yml").is_file():
        raise EngineError(f"{directory} has no profiles.yml. Set `spark_cluster.profiles_folder`.")
    target = ["--target", cluster.target] if cluster.target else []
    return ["--profiles-dir", str(directory), "--profile", cluster.profile, *target]
