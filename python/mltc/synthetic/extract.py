"""Writes the cohort that is calibrated to the paper as an extract in any layout."""

from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path

import numpy as np
import pyarrow as pa

from mltc.errors import SettingError
from mltc.synthetic.calibration import PAPER_PATIENTS
from mltc.synthetic.files import BATCH_PATIENT_COUNT, validate_size, write_files
from mltc.synthetic.patients import coarsen_demographics, sample_patients
from mltc.synthetic.records import sample_records

# CPRD and UK Biobank deliver tab-separated text.
DEFAULT_FORMATS = dict.fromkeys(["standard", "sail", "omop"], "parquet") | dict.fromkeys(
    ["cprd_aurum", "cprd_gold", "uk_biobank"], "txt"
)
_DEFAULT_RECORDS_PER_PATIENT = 30


def write_extract(
    directory: Path,
    layout: str = "standard",
    patients: int = PAPER_PATIENTS,
    seed: int = 0,
    file_format: str | None = None,
    records_per_patient: int | None = None,
    progress: Callable[[int], None] = lambda patient_count: None,
    *,
    is_portable: bool = False,
    overwrite: bool = False,
) -> Path:
    """Write `extract/` and `study.yml` in `directory`, and return the path of the study file.

    The patients and their first diagnoses depend only on `patients` and `seed`. With `is_portable`, births and
    deprivation are coarsened so that every layout represents them exactly.
    """
    validate_size(patients, records_per_patient)
    if layout not in DEFAULT_FORMATS:
        raise SettingError(f"layout must be one of {', '.join(DEFAULT_FORMATS)}; got {layout!r}.")
    if seed < 0:
        raise SettingError(f"seed must be 0 or more; got {seed}.")
    writer = import_module(f"mltc.synthetic.layouts.{layout}")

    def generate_batches() -> Iterator[dict[str, pa.Table]]:
        if hasattr(writer, "build_lookup_tables"):
            yield writer.build_lookup_tables()
        id_offset = 0
        for offset in range(0, patients, BATCH_PATIENT_COUNT):
            size = min(BATCH_PATIENT_COUNT, patients - offset)
            # Separate streams keep the patients the same for any layout, code lists or number of records.
            patient_rng, record_rng, layout_rng = np.random.default_rng([seed, offset]).spawn(3)
            batch = sample_patients(patient_rng, size, id_offset)
            if is_portable:
                batch = coarsen_demographics(patient_rng, batch)
            id_offset += len(batch)
            record_count = size * (records_per_patient or _DEFAULT_RECORDS_PER_PATIENT)
            yield writer.build_tables(layout_rng, sample_records(record_rng, batch, record_count))
            progress(offset + size)

    settings = {"layout": layout, "data": "extract", "cohort": "intellectual_disability"}
    origin = f"`mltc synth` for about {patients:,} patients, with seed {seed}"
    return write_files(
        directory, generate_batches(), file_format or DEFAULT_FORMATS[layout], settings, origin, {}, overwrite
    )
