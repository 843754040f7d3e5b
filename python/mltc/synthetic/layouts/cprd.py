"""What CPRD Aurum and GOLD share: practices, numbered parts, and linked HES, ONS and IMD files."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mltc.synthetic.codes import add_icd_dot, build_code_pools, translate_codes
from mltc.synthetic.layouts.columns import build_table, to_date_array, to_quintile_array, to_text_array
from mltc.synthetic.layouts.hospital import merge_outpatient_events, split_episodes
from mltc.synthetic.records import CAUSES, Events, Records

# A patient's practice is the last three digits of their id, as in GOLD.
PRACTICE_COUNT = 1000

_PROTOCOL = "00_000000"
_HES_ETHNICITIES = ["White", "Mixed", "Indian", "Bl_Carib", "Other", "Unknown"]
_UNRELATED_BNF_CODE = "02050501"


def split_parts(name: str, table: pa.Table) -> dict[str, pa.Table]:
    half = len(table) // 2
    return {f"SYNTHETIC_Extract_{name}_001": table[:half], f"SYNTHETIC_Extract_{name}_002": table[half:]}


def split_drug_events(records: Records) -> tuple[Events, Events]:
    """The GP events that are not drugs, and those that are."""
    events = merge_outpatient_events(records)
    is_drug = flag_drug_codes()[events.code]
    return events.select_rows(~is_drug), events.select_rows(is_drug)


def flag_drug_codes() -> np.ndarray:
    return np.array([code[0].islower() for code in build_code_pools()[0].codes])


def get_bnf_codes() -> list[str]:
    """Eight digits for each code of the Read pool."""
    return [(code or _UNRELATED_BNF_CODE).ljust(8, "0") for code in translate_codes(build_code_pools()[0], "bnf")]


def add_unacceptable_copies(table: pa.Table, **overrides: int) -> pa.Table:
    """Append the rows of about 3% of patients under new ids, which the patient file marks as unacceptable."""
    copies = table.filter(table["patid"].to_numpy() % 32 == 0)
    columns = {name: pa.repeat(value, len(copies)) for name, value in overrides.items()}
    for name, values in (columns | {"patid": pc.add(copies["patid"], 1_000_000_000)}).items():
        copies = copies.set_column(copies.column_names.index(name), name, values)
    return pa.concat_tables([table, copies])


def build_linked_tables(records: Records) -> dict[str, pa.Table]:
    patients, stays, events = records.patients, records.stays, records.admitted_events
    episodes = split_episodes(stays.start, stays.end, records.stay[records.stay >= 0], events.day)
    episode = episodes.diagnosis_episode
    spell_number = patients.id[0] * 1_000_000 + np.arange(len(stays))
    patient_keys = {"patid": patients.id, "pracid": patients.id % PRACTICE_COUNT}
    certified = records.dead[records.is_certified]
    tables = {
        "hes_patient": build_table(
            "patid pracid cprd_mpsid gen_ethnicity",
            **patient_keys,
            gen_ethnicity=to_text_array(patients.ethnic_group, _HES_ETHNICITIES),
        ),
        "hes_hospital": build_table(
            "patid spno admidate discharged admimeth admisorc disdest dismeth duration elecdate elecdur",
            patid=patients.id[stays.patient],
            spno=spell_number,
            admidate=to_date_array(stays.start),
            discharged=to_date_array(stays.end),
            duration=stays.end - stays.start,
        ),
        "hes_diagnosis_epi": build_table(
            "patid spno epikey epistart epiend ICD ICDx d_order",
            patid=patients.id[events.patient],
            spno=spell_number[episodes.stay[episode]],
            epikey=(10 * spell_number[episodes.stay] + episodes.number)[episode],
            epistart=to_date_array(episodes.start[episode]),
            epiend=to_date_array(episodes.end[episode]),
            ICD=to_text_array(events.code, list(map(add_icd_dot, build_code_pools()[1].codes))),
            ICDx=to_text_array(events.code % 50 // 49, [None, "\\"]),
            d_order=episodes.diagnosis_rank + 1,
        ),
        "death_patient": build_table(
            "patid pracid gen_death_id n_patid_death match_rank dor dod dod_partial nhs_indicator pod_category cause "
            + " ".join(f"cause{number}" for number in range(1, 16)),
            **{name: values[certified] for name, values in patient_keys.items()},
            dor=to_date_array(patients.death[certified] + 3),
            dod=to_date_array(patients.death[certified]),
            cause=to_text_array(records.cause[records.is_certified], [code and add_icd_dot(code) for code in CAUSES]),
        ),
        # CPRD's first quintile is the least deprived.
        "patient_2019_imd": pa.table(patient_keys | {"e2019_imd_5": to_quintile_array(6 - patients.quintile)}),
    }
    return {f"{name}_{_PROTOCOL}": table for name, table in tables.items()}
