"""A Spark session on this machine: on loopback, with no web UI or log, and writing only to one directory."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ByteSize, TypeAdapter

from mltc.config import Study
from mltc.errors import EngineError

_DEFAULT_MEMORY = "4GiB"
_MIN_MEMORY_MIB = 1024
_JAVA_REQUIREMENT = "Spark needs Java 17 or later, on the PATH or in JAVA_HOME."


@contextmanager
def local_session(study: Study, scratch_directory: Path) -> Iterator[Any]:
    """Start the session that dbt-spark's `session` method uses.

    This sets environment variables, and Java runs until the process exits, so call it in a worker.
    """
    from pyspark.errors import PySparkRuntimeError
    from pyspark.sql import SparkSession

    directory = scratch_directory / "spark"
    if glob_character := re.search(r"[*?\[\]{}]", str(directory)):
        raise EngineError(f"Spark cannot store tables under a path with `{glob_character[0]}`. Choose another --out.")
    if not shutil.which("java", path=Path(home, "bin") if (home := os.environ.get("JAVA_HOME")) else None):
        raise EngineError(f"Java was not found. {_JAVA_REQUIREMENT}")
    directory.mkdir(exist_ok=True)
    # Spark's log can quote records.
    (directory / "log4j2.properties").write_text("rootLogger.level = off\n", encoding="utf-8")
    # These override the configuration, and hide the machine's own Spark settings.
    os.environ.update(dict.fromkeys(("SPARK_LOCAL_DIRS", "SPARK_CONF_DIR", "HADOOP_CONF_DIR"), str(directory)))
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    try:
        session = SparkSession.builder.config(map=_build_configuration(study, directory)).getOrCreate()
    except PySparkRuntimeError:
        raise EngineError(f"Spark did not start. {_JAVA_REQUIREMENT} `memory_limit` must fit this machine.") from None
    with session:
        yield session


def _build_configuration(study: Study, directory: Path) -> dict[str, Any]:
    memory = TypeAdapter(ByteSize).validate_python(study.memory_limit or _DEFAULT_MEMORY)
    thread_count = study.threads or os.process_cpu_count() or 1
    return {
        "spark.master": f"local[{thread_count}]",
        "spark.app.name": "mltc",
        "spark.driver.memory": f"{max(int(memory.to('MiB')), _MIN_MEMORY_MIB)}m",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": f'"-Djava.io.tmpdir={directory.as_posix()}" -XX:-UsePerfData',
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.sql.catalogImplementation": "in-memory",
        "spark.sql.warehouse.dir": f"file:{(directory / 'tables').as_posix()}",
        "spark.sql.shuffle.partitions": 4 * thread_count,
    }
