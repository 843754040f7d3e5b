"""Locations of the product's own files."""

import hashlib
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path

PACKAGE = Path(__file__).parent

# A wheel holds the project inside the package; a checkout holds the package inside the project.
PROJECT = PACKAGE / "project" if (PACKAGE / "project").is_dir() else PACKAGE.parents[1]
SEEDS = PROJECT / "seeds"

# The packages whose versions `results.provenance` records.
RESULT_PACKAGES = ("mltc-trajectories", "dbt-core", "dbt-duckdb", "duckdb", "numpy", "scipy", "scikit-learn")


@cache
def hash_dbt_project() -> str:
    """Return a hash that changes with any file of the dbt project, or any version that provenance records."""
    versions = " ".join([platform.python_version(), *map(version, RESULT_PACKAGES)])
    files = [path for name in ("macros", "models", "seeds", "tests/dbt") for path in (PROJECT / name).rglob("*")]
    return _hash_files(versions, [PROJECT / "dbt_project.yml", PROJECT / "profiles.yml", *files])


@cache
def hash_product() -> str:
    """Return a hash that changes with the dbt project or the Python package."""
    return _hash_files(hash_dbt_project(), list(PACKAGE.rglob("*")))


def _hash_files(prefix: str, paths: list[Path]) -> str:
    digest = hashlib.sha256(prefix.encode())
    for path in sorted(path for path in paths if path.is_file() and path.suffix != ".pyc"):
        digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()


def get_scratch_directory(warehouse: Path) -> Path:
    """Create and return the private directory, beside `warehouse`, for working copies of records."""
    directory = warehouse.resolve().with_name(f"{warehouse.name}.scratch")
    directory.mkdir(mode=0o700, exist_ok=True)
    return directory
