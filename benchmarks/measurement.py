"""Measures commands as users run them."""

import shutil
import subprocess
import sys
import time
from contextlib import suppress
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import psutil
from workloads import WORK_DIRECTORY

MLTC = (sys.executable, "-m", "mltc")
_POLL_SECONDS = 0.1


class Cost(NamedTuple):
    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.1f} GB"


def measure_command(*command: object, timeout: float = inf, **popen_options: Any) -> Cost:
    """Return the wall time and the peak resident memory of the process tree; raise TimeoutError after `timeout` s."""
    log_path = WORK_DIRECTORY / "last.log"
    peak_bytes, start = 0, time.perf_counter()
    with log_path.open("wb") as log:
        process = psutil.Popen(list(map(str, command)), stdout=log, stderr=subprocess.STDOUT, **popen_options)
        while process.poll() is None:
            with suppress(psutil.Error):
                tree = [process, *process.children(recursive=True)]
                if time.perf_counter() - start > timeout:
                    for descendant in tree:
                        descendant.kill()
                    raise TimeoutError(f"{command[1]} exceeded timeout={timeout:.0f} s")
                peak_bytes = max(peak_bytes, sum(descendant.memory_info().rss for descendant in tree))
                process.wait(_POLL_SECONDS)
    if process.wait():
        raise SystemExit(log_path.read_text(encoding="utf-8"))
    return Cost(time.perf_counter() - start, peak_bytes / 1e9)


def measure_run(study: Path, *settings: str, repeats: int = 1, is_rerun: bool = False) -> Cost:
    """Return the median cost of a whole `mltc run`, with its report and release."""
    output_directory = get_warehouse_path(study).parent
    costs = []
    for _ in range(repeats):
        if not is_rerun:
            shutil.rmtree(output_directory, ignore_errors=True)
        overrides = [f"--set={setting}" for setting in settings]
        costs.append(measure_command(*MLTC, "run", study, "--out", output_directory, *overrides))
    return get_median_cost(costs)


def measure_demo(*command: object, options: tuple[str, ...] = ()) -> Cost:
    output_directory = WORK_DIRECTORY / "demo"
    shutil.rmtree(output_directory, ignore_errors=True)
    return measure_command(*command, "demo", "--out", output_directory, *options)


def get_median_cost(costs: list[Cost]) -> Cost:
    return sorted(costs)[len(costs) // 2]


def get_warehouse_path(study: Path) -> Path:
    return study.parent / "out" / "warehouse.duckdb"


def measure_query(connection: duckdb.DuckDBPyConnection, sql: str) -> float:
    start = time.perf_counter()
    connection.sql(sql).fetchall()
    return time.perf_counter() - start


def measure_bare_scan(study: Path) -> float:
    """Return the median of five times, in seconds, to hash the id, date and code of every record."""
    files = [str(study.parent / "extract" / f"{table}.parquet") for table in ("gp_events", "hospital_diagnoses")]
    with duckdb.connect() as connection:
        connection.read_parquet(files).to_view("records")
        scan = "select sum(hash(patient_id, event_date, code)) from records"
        return sorted(measure_query(connection, scan) for _ in range(5))[2]
