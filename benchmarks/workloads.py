"""Synthetic inputs for the benchmarks. Each function returns a study file, and generates its extract only once."""

import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import yaml

from mltc.synthetic import PlantedParameters, write_extract, write_planted_extract

WORK_DIRECTORY = Path(os.environ.get("MLTC_BENCH_DIRECTORY", Path(__file__).parent / "work")).resolve()
SEED = int(os.environ.get("MLTC_BENCH_SEED", "2718"))


def get_calibrated_study(patient_count: int, layout: str = "standard", file_format: str = "parquet") -> Path:
    """A cohort like the paper's, with 100 records a patient."""
    return _generate_once(
        f"{layout}-{file_format}-{patient_count}",
        lambda directory: write_extract(directory, layout, patient_count, SEED, file_format, records_per_patient=100),
    )


def get_planted_study(patient_count: int, **options: Any) -> Path:
    """A population with planted transitions; `options` are fields of `PlantedParameters`."""
    parameters = PlantedParameters(patient_count=patient_count, seed=SEED, **options)
    name = "-".join(["planted", str(patient_count), *(f"{key}-{value}" for key, value in options.items())])
    return _generate_once(re.sub(r"[^\w-]+", "_", name), lambda directory: write_planted_extract(directory, parameters))


def get_category_study(patient_count: int) -> Path:
    return get_planted_study(patient_count, condition_count=1200, transition_count=100)


def get_skewed_study() -> Path:
    """20,000 patients, one of whom has a million records of a condition that must recur."""
    query = """
        select patient_id, event_date, code from original union all
        select (select mode(patient_id) from original), date '2000-01-01' + (range % 8000)::int, '19C..'
        from range(1000000)
    """
    return _transform_study("skewed", get_calibrated_study(20_000), "gp_events.parquet", query)


def get_text_id_study(patient_count: int) -> Path:
    query = "select * replace (md5(patient_id::text) as patient_id) from original"
    return _transform_study(f"text-ids-{patient_count}", get_calibrated_study(patient_count), "*.parquet", query)


def get_dense_study(patient_count: int, condition_count: int) -> Path:
    """Half of the patients have every condition, so that every pair is associated and every order is a candidate."""

    def write_study(directory: Path) -> None:
        (directory / "extract").mkdir(parents=True)
        names = [f"condition_{number}" for number in range(condition_count)]
        with duckdb.connect() as connection:
            connection.sql(f"""
                select range as patient_id, if(range % 2, 'male', 'female') as sex,
                    date '1930-01-01' + (hash(range) % 18000)::int as birth_date
                from range({patient_count})
            """).to_parquet(str(directory / "extract/patients.parquet"))
            connection.sql(f"""
                select patient_id, condition,
                    date '2000-01-01' + (hash(patient_id, condition, 1) % 8000)::int as event_date
                from range({patient_count}) as patients (patient_id), unnest({names}) as conditions (condition)
                where patient_id % 4 < 2 or hash(patient_id, condition) % 20 = 0
            """).to_parquet(str(directory / "extract/condition_events.parquet"))
        rows = ["condition,code_system,code", *(f"{name},local,{name}" for name in names)]
        (directory / "codes.csv").write_text("\n".join(rows), encoding="utf-8")
        settings = {"data": "extract", "cohort": "everyone", "codelists": ["codes.csv"], "only_conditions": names}
        (directory / "study.yml").write_text(yaml.safe_dump(settings | {"synthetic": True}), encoding="utf-8")

    return _generate_once(f"dense-{patient_count}-{condition_count}", write_study)


def _transform_study(name: str, source_study: Path, file_pattern: str, query: str) -> Path:
    """A copy of `source_study` whose files that match `file_pattern` hold `query` on their `original` rows."""

    def write_study(directory: Path) -> None:
        shutil.copytree(source_study.parent / "extract", directory / "extract")
        shutil.copy(source_study, directory)
        for file in list((directory / "extract").glob(file_pattern)):
            _rewrite_parquet(file, query)

    return _generate_once(name, write_study)


def _generate_once(name: str, write_study: Callable[[Path], object]) -> Path:
    directory = WORK_DIRECTORY / f"{name}-seed-{SEED}"
    if not directory.exists():
        draft = directory.with_name(f"{directory.name}.draft")
        shutil.rmtree(draft, ignore_errors=True)
        write_study(draft)
        # The generators write patients in batches, and that locality would make joins unrealistically fast.
        for file in list(draft.glob("extract/*.parquet")):
            _rewrite_parquet(file, "from original order by random()")
        draft.rename(directory)
    return directory / "study.yml"


def _rewrite_parquet(file: Path, query: str) -> None:
    original = file.rename(file.with_suffix(".original"))
    with duckdb.connect(config={"temp_directory": str(WORK_DIRECTORY / "spill")}) as connection:
        connection.read_parquet(str(original)).to_view("original")
        connection.sql(query).to_parquet(str(file))
    original.unlink()
