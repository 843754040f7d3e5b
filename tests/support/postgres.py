"""A throwaway PostgreSQL server on loopback."""

import os
import secrets
import shutil
import socket
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pytest
from pyarrow import csv

IS_ROOT = os.name == "posix" and os.geteuid() == 0
_TYPES = {pa.int64(): "bigint", pa.int32(): "integer", pa.int8(): "smallint", pa.date32(): "date"}


@dataclass(frozen=True)
class Server:
    programs: Path
    environment: dict

    def run(self, sql, directory=None):
        """Runs a script in a new connection, and returns what it output."""
        command = [self.programs / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-f", "-"]
        return _run_command(command, input=sql, cwd=directory, env=self.environment)

    def load(self, name, table, **types):
        """Creates a table. `types` replaces the SQL type of some columns."""
        columns = ", ".join(
            '"{}" {}'.format(
                field.name.lower().replace('"', '""'), types.get(field.name) or _TYPES.get(field.type, "text")
            )
            for field in table.schema
        )
        rows = pa.BufferOutputStream()
        csv.write_csv(table, rows)
        text = rows.getvalue().to_pybytes().decode()
        copy = f"copy {name} from stdin csv header;\n{text}\\."
        self.run(f"create table {name} ({columns});\n{copy}\nanalyze {name};")


@contextmanager
def start_server():
    programs = _find_programs() or pytest.skip("PostgreSQL 15 or later is not installed")
    # PostgreSQL refuses to run as root.
    account = {"user": "nobody", "group": "nogroup", "extra_groups": []} if IS_ROOT else {}
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")} | {
        "PGHOST": "127.0.0.1",
        "PGPORT": str(port),
        "PGUSER": "tester",
        "PGPASSWORD": secrets.token_hex(),
        "PGDATABASE": "postgres",
        "PGCLIENTENCODING": "UTF8",
    }
    with TemporaryDirectory(prefix="mltc-postgres-") as directory:
        Path(directory, "password").write_text(environment["PGPASSWORD"], encoding="utf-8")
        if IS_ROOT:
            for path in (directory, Path(directory, "password")):
                shutil.chown(path, "nobody")

        def run_admin_program(program, *arguments):
            _run_command([programs / program, "-D", "data", *arguments], cwd=directory, env=environment, **account)

        run_admin_program("initdb", "-N", "-Utester", "-Amd5", "--pwfile=password", "-EUTF8", "--no-locale")
        settings = f"-h 127.0.0.1 -p {port} -c unix_socket_directories= -c fsync=off -c jit=off"
        run_admin_program("pg_ctl", "start", "-w", "-l", "log", "-o", settings)
        try:
            yield Server(programs, environment)
        finally:
            run_admin_program("pg_ctl", "stop", "-m", "immediate")


def _find_programs():
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True), shutil.which("initdb")]
    return next((Path(path).resolve().parent for path in found if path), None)


def _run_command(command, **options):
    process = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
    if process.returncode:
        raise RuntimeError(process.stderr)
    return process.stdout
