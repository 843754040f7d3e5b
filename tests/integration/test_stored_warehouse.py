"""Commands open a warehouse that version 0.1.0 wrote.

The file holds the `patient`, `results` and `release` schemas of a run on 4,000 synthetic patients.
"""

import lzma
from pathlib import Path

import pytest

import mltc
from mltc.cli import main


@pytest.fixture
def warehouse(tmp_path):
    path = tmp_path / "warehouse.duckdb"
    path.write_bytes(lzma.decompress((Path(__file__).parent / "data" / "warehouse_0.1.0.duckdb.xz").read_bytes()))
    return path


def test_report_release_and_compare_read_it_unchanged(warehouse, tmp_path, capsys):
    before = warehouse.read_bytes()
    assert main(["report", str(warehouse)]) == 0
    assert main(["release", str(warehouse)]) == 0
    assert main(["compare", str(warehouse), str(tmp_path)]) == 0
    assert "female_45_plus" in capsys.readouterr().out
    assert "Females 45+" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "female_45_plus" in (tmp_path / "release" / "stratum_summary.csv").read_text(encoding="utf-8")
    assert len(mltc.open_results(tmp_path).read_table("trajectories")) == 38
    assert warehouse.read_bytes() == before


@pytest.mark.parametrize("name", [".", "documents"])
def test_release_never_overwrites_an_unrelated_directory(warehouse, tmp_path, name):
    (tmp_path / name).mkdir(exist_ok=True)
    (tmp_path / name / "thesis.txt").write_text("mine")
    assert main(["release", str(warehouse), "--out", str(tmp_path / name), "--overwrite"]) == 1
    assert (tmp_path / name / "thesis.txt").exists()
