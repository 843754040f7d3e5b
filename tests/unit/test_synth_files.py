"""What `mltc synth` writes, and what it refuses to replace."""

import hashlib

import duckdb
import numpy as np
import pytest
from pyarrow import parquet

from mltc.cli import main
from mltc.codelists import load_builtin_rules, match_codes
from mltc.config.loader import load_study
from mltc.errors import OutputError
from mltc.synthetic import extract, write_extract
from mltc.synthetic.calibration import LABELS
from mltc.synthetic.codes import build_code_pools
from mltc.synthetic.events import ACUTE_OFFSET, UNRELATED
from mltc.synthetic.patients import sample_patients


def read_files(directory):
    paths = [path for path in directory.rglob("*") if path.is_file() and ".mltc" not in path.parts]
    return {path.relative_to(directory): path.read_bytes() for path in paths}


def read_tables(directory):
    return {path.name: parquet.read_table(path) for path in (directory / "extract").iterdir() if path.suffix != ".txt"}


def query_file(directory, pattern, columns):
    return duckdb.sql(f"select {columns} from '{directory}/extract/{pattern}.parquet'").fetchall()


@pytest.mark.parametrize(
    ("layout", "options", "suffix"),
    [
        ("standard", [], ".parquet"),
        ("sail", ["--format=csv"], ".csv"),
        ("omop", [], ".parquet"),
        ("cprd_aurum", [], ".txt"),
        ("cprd_gold", [], ".txt"),
        ("uk_biobank", [], ".txt"),
    ],
)
def test_command_writes_marked_extract_and_valid_study(tmp_path, capsys, layout, options, suffix):
    directory = tmp_path / "Siân's data"
    assert main(["synth", "--patients=1", f"--layout={layout}", f"--out={directory}", *options]) == 0
    assert load_study(directory / "study.yml", {}).layout == layout
    assert {path.suffix for path in (directory / "extract").iterdir()} == {".txt", suffix}
    assert (directory / "extract/SYNTHETIC.txt").exists()
    assert "mltc run" in capsys.readouterr().out


def test_demo_patients_and_first_diagnoses_are_those_of_version_0_1_0():
    patients = sample_patients(np.random.default_rng([0, 0]).spawn(1)[0], 13069)
    columns = [patients.id, patients.birth, patients.death, patients.is_male, patients.diagnosis_days]
    digest = hashlib.sha256(b"".join(column.astype("<i8").tobytes() for column in columns)).hexdigest()
    assert digest[:16] == "8a275a5d6964bf0e"


def test_seed_determines_every_row_and_replaces_an_earlier_extract(tmp_path):
    write_extract(tmp_path / "replaced", "standard", 50, file_format="csv")
    for name, seed in (("replaced", 1), ("fresh", 1), ("other", 2)):
        write_extract(tmp_path / name, "sail", 100, seed)
    assert read_tables(tmp_path / "replaced") == read_tables(tmp_path / "fresh")
    assert read_tables(tmp_path / "other") != read_tables(tmp_path / "fresh")


@pytest.mark.parametrize("name", ["study.yml", "truth.csv", "extract/patients.parquet", "extract/notes.txt"])
def test_users_file_is_not_replaced(tmp_path, name):
    write_extract(tmp_path, patients=20)
    (tmp_path / name).write_text("mine", encoding="utf-8")
    expected = read_files(tmp_path)
    with pytest.raises(OutputError, match="--overwrite"):
        write_extract(tmp_path, patients=30)
    assert read_files(tmp_path) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--layout=cprd"], "layout must be one of"),
        (["--patients=0"], "patients must be from 1"),
        (["--seed=-1"], "seed must be 0 or more"),
        (["--records-per-patient=0"], "records per patient must be from 1"),
        (["--transitions=3"], "require --planted"),
        (["--planted", "--layout=sail"], "only --layout standard"),
        (["--planted", "--transitions=26"], "require 39 conditions; 38 are available"),
        (["--planted", "--conditions=3000"], "from 2 to 1,470"),
    ],
)
def test_invalid_option_is_named_and_writes_nothing(tmp_path, capsys, options, message):
    assert main(["synth", f"--out={tmp_path}", *options]) == 1
    assert message in " ".join(capsys.readouterr().err.split())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("layout", "keys"),
    [
        (
            "sail",
            {
                "*AR_PERS*": "ALF_PE",
                "*PEDW_SPELL*": "PROV_UNIT_CD, SPELL_NUM_PE",
                "*PEDW_EPISODE*": "PROV_UNIT_CD, SPELL_NUM_PE, EPI_NUM",
                "*PEDW_DIAG*": "PROV_UNIT_CD, SPELL_NUM_PE, EPI_NUM, DIAG_NUM",
                "*OUTPATIENTS_2*": "PROV_UNIT_CD, CASE_REC_NUM_PE, ATT_ID_PE",
            },
        ),
        ("omop", {"concept": "concept_id", "condition_occurrence": "condition_occurrence_id"}),
        ("uk_biobank", {"hesin": "eid, ins_index", "hesin_diag": "eid, ins_index, arr_index"}),
    ],
)
def test_keys_are_unique_across_batches(tmp_path, monkeypatch, layout, keys):
    monkeypatch.setattr(extract, "BATCH_PATIENT_COUNT", 300)
    progress = []
    write_extract(tmp_path, layout, 500, file_format="parquet", progress=progress.append)
    assert progress == [300, 500]
    for pattern, key in keys.items():
        [(row_count, key_count)] = query_file(tmp_path, pattern, f"count(*), count(distinct ({key}))")
        assert row_count == key_count > 0


def test_benchmark_records_are_varied_unsorted_and_mostly_unrelated(tmp_path):
    write_extract(tmp_path, patients=1000, records_per_patient=100)
    codes = [
        (system, code)
        for system, table in (("read2", "gp_events"), ("icd10", "hospital_diagnoses"))
        for [code] in query_file(tmp_path, table, "code")
    ]
    matched = {(row["code_system"], row["code"]) for row in match_codes(load_builtin_rules(), set(codes)).to_pylist()}
    assert len(codes) == pytest.approx(100_000, rel=0.01)
    assert len(set(codes)) > 4000
    assert sum(code in matched for code in codes) / len(codes) == pytest.approx(0.15, abs=0.02)
    assert len(set(query_file(tmp_path, "gp_events", "patient_id")[:100])) > 85


@pytest.mark.parametrize(("index", "system"), [(0, "read2"), (1, "icd10")])
def test_every_spelling_names_only_its_code_group(index, system):
    pool = build_code_pools()[index]
    conditions = {code: set() for code in pool.spellings}
    for match in match_codes(load_builtin_rules(), [(system, code) for code in conditions]).to_pylist():
        conditions[match["code"]].add(match["condition"])
    for group in [*np.flatnonzero(pool.has_codes[:ACUTE_OFFSET]), UNRELATED]:
        expected = set() if group == UNRELATED else {LABELS[group]}
        for code_index in np.unique(pool.sample_codes(np.random.default_rng(0), np.full(5000, group))):
            assert conditions[pool.spellings[code_index]] == expected, pool.spellings[code_index]
