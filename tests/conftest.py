import pytest
from filelock import FileLock

from support.build import build


@pytest.fixture(scope="session")
def demo_warehouse(tmp_path_factory, worker_id):
    """Built once, however many workers run the tests. Open it read-only."""
    base = tmp_path_factory.getbasetemp()
    directory = (base if worker_id == "master" else base.parent) / "demo"
    with FileLock(f"{directory}.lock"):
        if not (directory / "built").exists():
            build(directory)
            (directory / "built").touch()
    return directory / "warehouse.duckdb"
