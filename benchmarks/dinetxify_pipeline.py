"""Runs DiNetxify's whole pipeline. It is GPL and needs Python 3.13, so it runs in a separate environment.

Usage: python dinetxify_pipeline.py DIRECTORY. Reads patients.csv and diagnoses.csv there, and writes steps.csv.
"""

import os
import sys
from pathlib import Path

import DiNetxify
import numpy as np
import pandas as pd


def select_independent_phecodes() -> dict[float, str]:
    """Map phecodes to an ICD-10 code that names only that phecode; none excludes another or depends on sex."""
    tables = Path(DiNetxify.__file__).parent / "data" / "phecode_1.2"
    definitions = np.load(tables / "level1_info.npy", allow_pickle=True).item()
    codes: dict[float, str] = {}
    reserved: set[float] = set()
    for code, phecodes in np.load(tables / "ICD-10-WHO.npy", allow_pickle=True).item().items():
        definition = definitions.get(phecodes[0])
        if len(phecodes) == 1 and definition and definition["sex"] == "Both":
            related = set(definition["leaf_list"]).union(*definition["exclude_list"])
            if not related & reserved:
                codes[phecodes[0]] = code
                reserved |= related
    return codes


def main(directory: Path) -> None:
    diagnoses = pd.read_csv(directory / "diagnoses.csv")
    codes = select_independent_phecodes()
    conditions = dict(zip(codes, sorted(diagnoses["condition"].unique()), strict=False))
    diagnoses["code"] = diagnoses["condition"].map({name: codes[phecode] for phecode, name in conditions.items()})
    assert diagnoses["code"].notna().all(), f"only {len(codes)} independent phecodes are available"
    diagnoses.to_csv(directory / "records.csv", index=False)

    data = DiNetxify.DiseaseNetworkData(study_design="exposed-only cohort", phecode_level=1)
    id_column = {"Participant ID": "patient_id"}
    patient_columns = {"Sex": "sex", "Index date": "index_date", "End date": "exit_date"}
    record_columns = {"Diagnosis code": "code", "Date of diagnosis": "diagnosis_date"}
    data.phenotype_data(str(directory / "patients.csv"), id_column | patient_columns, ["age"])
    data.merge_medical_records(str(directory / "records.csv"), "ICD-10-WHO", id_column | record_columns)
    DiNetxify.disease_network_pipeline(
        data,
        n_process=os.cpu_count(),
        n_threshold_phewas=10,
        n_threshold_comorbidity=10,
        output_dir=str(directory),
        project_prefix="peer",
        keep_positive_associations=True,
        min_interval_days=183,
    )

    results = pd.read_csv(directory / "peer_trajectory_result.csv")
    steps = results.query("trajectory_p_significance == True and trajectory_beta > 0")
    pd.DataFrame(
        {
            "from_condition": steps["phecode_d1"].map(conditions),
            "to_condition": steps["phecode_d2"].map(conditions),
            "ratio": np.exp(steps["trajectory_beta"]),
        }
    ).to_csv(directory / "steps.csv", index=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
