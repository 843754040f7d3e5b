"""The engine that reads the records, and its resource limits."""

import re
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from mltc.config.base import Settings


class SparkCluster(Settings):
    """A Spark cluster that a dbt profile of yours connects to."""

    profile: str
    """The profile's name."""

    target: str | None = None
    """Left out, the profile's default."""

    profiles_folder: Path = Path("~/.dbt")
    """The directory that holds profiles.yml."""

    handover_folder: Path
    """A directory that both this machine and the cluster can read and write."""

    handover_url: str | None = None
    """What the cluster calls that directory, such as `s3a://bucket/mltc`. Left out, the same path."""


class EngineSettings(Settings):
    """Engine"""

    memory_limit: str | None = None
    """Memory for DuckDB, such as `2GB`; past it, work spills beside the warehouse. Left out, 80% of RAM."""

    threads: int | None = Field(None, ge=1)
    """Threads for DuckDB. Left out, one for each core."""

    engine: Literal["duckdb", "spark"] = "duckdb"
    """What reads the records. With `spark`, DuckDB starts from the cohort and its first diagnoses."""

    spark_cluster: SparkCluster | None = None
    """Your dbt `profile` and a `handover_folder`. Left out, Spark runs on this machine."""

    data_in_catalog: bool = False
    """Whether `data` names a schema in the cluster's catalog, instead of a directory."""

    @field_validator("memory_limit", mode="before")
    @classmethod
    def _validate_size(cls, given: Any) -> Any:
        if given is not None and not re.fullmatch(r"(?i)\d+(\.\d+)? ?[MGT]i?B", str(given)):
            raise ValueError("expected a size such as 4GB or 500MB")
        return given

    @model_validator(mode="after")
    def _validate_spark_settings(self) -> Self:
        if self.spark_cluster and self.engine != "spark":
            raise ValueError("`spark_cluster` needs `engine: spark`")
        if self.data_in_catalog and not (self.spark_cluster and getattr(self, "data", None)):
            raise ValueError("`data_in_catalog` needs a `spark_cluster`, and the schema's name in `data`")
        return self
