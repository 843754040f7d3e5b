"""Installs DiNetxify, and runs it on the patients and diagnoses of one of our runs."""

import os
import shutil
import subprocess
from math import inf
from pathlib import Path

import duckdb
from measurement import Cost, get_warehouse_path, measure_command
from workloads import WORK_DIRECTORY

PEER_VERSION = "0.3.4"

# DiNetxify treats a record on the index date as history, so the index date is the day before entry.
_PATIENTS = """
    select patient_id, (sex = 'female')::int as sex, age, entry_date - 1 as index_date, exit_date from patient.cohort
"""


def run_peer(study: Path, directory: Path, timeout: float = inf) -> Cost:
    """Write `directory`/steps.csv from the last run of `study`; raise TimeoutError after `timeout` seconds."""
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    with duckdb.connect(get_warehouse_path(study), read_only=True) as connection:
        connection.sql(_PATIENTS).to_csv(str(directory / "patients.csv"))
        connection.sql("from patient.first_diagnoses").to_csv(str(directory / "diagnoses.csv"))
    script = Path(__file__).with_name("dinetxify_pipeline.py")
    return measure_command(_install_peer(), script, directory, timeout=timeout)


def _install_peer() -> Path:
    environment = WORK_DIRECTORY / "peer"
    python = environment / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not python.parent.exists():
        subprocess.run([os.environ.get("PEER_PYTHON", "python3.13"), "-m", "venv", environment], check=True)
    subprocess.run([python, "-m", "pip", "install", "-qq", f"DiNetxify=={PEER_VERSION}"], check=True)
    return python
