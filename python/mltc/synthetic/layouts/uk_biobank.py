"""UK Biobank's participant table and record-level downloads."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from mltc.synthetic.codes import build_code_pools, translate_codes
from mltc.synthetic.layouts.columns import (
    build_table,
    encode_sexes,
    rank_within_groups,
    split_birth_dates,
    to_date_array,
    to_text_array,
)
from mltc.synthetic.layouts.cprd import get_bnf_codes, split_drug_events
from mltc.synthetic.layouts.hospital import split_episodes
from mltc.synthetic.records import CAUSES, Records
from mltc.synthetic.sampling import NEVER, to_day_number

_TPP = 3
_FIRST_ICD10_DAY = to_day_number(1996, 4, 1)
_ETHNIC_CODES = ["1001", "2001", "3001", "4001", "6", "-3"]
# By quintile, from the most deprived.
_TOWNSEND_SCORES = ["4.25", "0.12", "-2.14", "-3.32", "-4.61", None]
_HESIN_HEADER = (
    "eid ins_index dsource source epistart epiend epidur bedyear epistat epitype epiorder spell_index spell_seq "
    "spelbgin spelend speldur pctcode gpprpct category elecdate elecdur admidate admimeth_uni admimeth admisorc_uni "
    "admisorc firstreg classpat_uni classpat intmanag_uni intmanag mainspef_uni mainspef tretspef_uni tretspef "
    "operstat disdate dismeth_uni dismeth disdest_uni disdest carersi"
)


def build_tables(rng: Generator, records: Records) -> dict[str, pa.Table]:
    patients, dead = records.patients, records.dead
    year, month, _ = split_birth_dates(patients)
    participants = {
        "eid": patients.id,
        "31-0.0": encode_sexes(patients, "1", "0", None),
        "34-0.0": year,
        "52-0.0": month,
        "191-0.0": pa.nulls(len(patients), pa.date32()),
        "21000-0.0": to_text_array(patients.ethnic_group, _ETHNIC_CODES),
        "22189-0.0": to_text_array(patients.quintile - 1, _TOWNSEND_SCORES),
        "40000-0.0": to_date_array(patients.death),
    }
    return {
        "participants": pa.table(participants),
        "death": build_table(
            "eid ins_index dsource source date_of_death",
            eid=patients.id[dead],
            ins_index=0,
            dsource="E/W",
            date_of_death=to_date_array(patients.death[dead]),
        ),
        "death_cause": build_table(
            "eid ins_index arr_index level cause_icd10",
            eid=patients.id[dead[records.is_certified]],
            ins_index=0,
            arr_index=0,
            level=1,
            cause_icd10=to_text_array(records.cause[records.is_certified], CAUSES),
        ),
        **_build_gp_tables(records),
        **_build_hospital_tables(records),
    }


def _build_gp_tables(records: Records) -> dict[str, pa.Table]:
    ids, registrations = records.patients.id, records.registrations
    provider = ids % 4 + 1
    read, _ = build_code_pools()
    events, drug_events = split_drug_events(records)
    # TPP records CTV3, which kept the codes of Read v2.
    is_tpp, codes = provider[events.patient] == _TPP, to_text_array(events.code, read.codes)
    is_tpp_drug = provider[drug_events.patient] == _TPP
    bnf_codes = [f"{code[:2]}.{code[2:4]}.{code[4:6]}.{code[6:]}.00" for code in get_bnf_codes()]
    return {
        "gp_registrations": build_table(
            "eid data_provider reg_date deduct_date",
            eid=ids[registrations.patient],
            data_provider=provider[registrations.patient],
            reg_date=to_date_array(registrations.start),
            deduct_date=to_date_array(registrations.end),
        ),
        "gp_clinical": build_table(
            "eid data_provider event_dt read_2 read_3 value1 value2 value3",
            eid=ids[events.patient],
            data_provider=provider[events.patient],
            event_dt=to_date_array(events.day),
            read_2=_keep_where(~is_tpp, codes),
            read_3=_keep_where(is_tpp, codes),
        ),
        "gp_scripts": build_table(
            "eid data_provider issue_date read_2 bnf_code dmd_code drug_name quantity",
            eid=ids[drug_events.patient],
            data_provider=provider[drug_events.patient],
            issue_date=to_date_array(drug_events.day),
            read_2=_keep_where(~is_tpp_drug, to_text_array(drug_events.code, [f"{code}00" for code in read.codes])),
            bnf_code=_keep_where(is_tpp_drug, to_text_array(drug_events.code, bnf_codes)),
        ),
    }


def _build_hospital_tables(records: Records) -> dict[str, pa.Table]:
    stays, events = records.stays, records.admitted_events
    _, icd = build_code_pools()
    episodes = split_episodes(stays.start, stays.end, records.stay[records.stay >= 0], events.day)
    ids = records.patients.id[stays.patient[episodes.stay]]
    instance = rank_within_groups(ids)
    is_last = np.append(np.diff(episodes.stay) != 0, True)[: len(ids)]
    icd9 = _keep_where(events.day < _FIRST_ICD10_DAY, to_text_array(events.code, translate_codes(icd, "icd9")))
    return {
        "hesin": build_table(
            _HESIN_HEADER,
            eid=ids,
            ins_index=instance,
            dsource="HES",
            epistart=to_date_array(episodes.start),
            epiend=to_date_array(episodes.end),
            epiorder=episodes.number,
            admidate=to_date_array(stays.start[episodes.stay]),
            disdate=to_date_array(np.where(is_last, episodes.end, NEVER)),
        ),
        "hesin_diag": build_table(
            "eid ins_index arr_index level diag_icd9 diag_icd9_nb diag_icd10 diag_icd10_nb",
            eid=ids[episodes.diagnosis_episode],
            ins_index=instance[episodes.diagnosis_episode],
            arr_index=episodes.diagnosis_rank,
            level=np.minimum(episodes.diagnosis_rank + 1, 2),
            diag_icd9=icd9,
            diag_icd10=_keep_where(
                icd9.is_null(), to_text_array(events.code, [code.rstrip("X") for code in icd.codes])
            ),
        ),
    }


def _keep_where(mask: np.ndarray | pa.Array, values: pa.Array) -> pa.Array:
    return pc.if_else(mask, values.dictionary_decode(), None)
