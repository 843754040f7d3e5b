"""SAIL Databank tables, with the quirks that public project code works around."""

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from mltc.synthetic.calibration import CONDITIONS, LABELS
from mltc.synthetic.codes import build_code_pools
from mltc.synthetic.layouts.columns import (
    encode_sexes,
    get_birth_dates,
    rank_within_groups,
    to_date_array,
    to_quintile_array,
    to_text_array,
)
from mltc.synthetic.layouts.hospital import split_episodes
from mltc.synthetic.patients import ETHNIC_GROUPS, Patients
from mltc.synthetic.records import CAUSES, Records
from mltc.synthetic.sampling import NEVER, sample_indices, sample_integers, to_day_number

_REFRESH_DATES = {"WDSD": 20230605, "WLGP": 20230401, "PEDW": 20230501, "OPDW": 20230501, "ADDE": 20230301}
_PROVIDERS = ["7A1", "7A2", "7A3", "7A4", "7A5", "7A6"]
_BAD_LINKAGE = 99
_OPEN_RESIDENCE = to_day_number(9999, 1, 1)


def build_tables(rng: Generator, records: Records) -> dict[str, pa.Table]:
    return {
        _qualify_name(name): pa.table(columns)
        for build in (_build_demographics, _build_gp_tables, _build_admissions, _build_outpatients)
        for name, columns in build(rng, records).items()
    }


def _qualify_name(name: str) -> str:
    """Derived tables are in the project's work schema, and have no refresh date."""
    return f"SAIL0000V.{name}_{_REFRESH_DATES[name[:4]]}" if name[:4] in _REFRESH_DATES else f"SAILW0000V.{name}"


def _sample_linkage(rng: Generator, patients: Patients, patient: np.ndarray) -> dict[str, np.ndarray]:
    statuses = np.array([4] * 17 + [1, 39, 39], dtype=np.int32)
    return {
        "ALF_PE": patients.id[patient],
        "ALF_STS_CD": statuses[rng.integers(0, len(statuses), len(patient), dtype=np.int8)],
    }


def _assign_keys(patients: Patients, patient: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A provider index and a number for each row. Numbers repeat between providers, as real ones do."""
    number, provider = np.divmod(rank_within_groups(patient), len(_PROVIDERS))
    return provider, patients.id[patient] * 1000 + number


def _build_demographics(rng: Generator, records: Records) -> dict[str, dict]:
    patients, certified = records.patients, records.dead[records.is_certified]
    # WDSD has some deaths late or not at all, and ADDE lacks those with no cause.
    registered_death = patients.death.copy()
    registered_death[certified[sample_indices(rng, len(certified), 0.03)]] += 9
    registered_death[certified[sample_indices(rng, len(certified), 0.01)]] = NEVER
    # Patients move within a quintile, so the choice of address does not affect results.
    addresses = records.registrations
    has_ethnicity = patients.ethnic_group != ETHNIC_GROUPS.index(None)
    return {
        "WDSD_AR_PERS": {
            "ALF_PE": patients.id,
            "WOB": get_birth_dates(patients),
            "GNDR_CD": encode_sexes(patients, "1", "2", "8"),
            "DOD": to_date_array(registered_death),
        },
        "WDSD_SINGLE_CLEAN_GEO_CHAR_LSOA2011": {
            "ALF_PE": patients.id[addresses.patient],
            "START_DATE": to_date_array(addresses.start),
            "END_DATE": to_date_array(np.minimum(addresses.end, _OPEN_RESIDENCE)),
            "WIMD_2019_QUINTILE": to_quintile_array(patients.quintile[addresses.patient]),
        },
        "ADDE_DEATHS": {
            **_sample_linkage(rng, patients, certified),
            "DEATH_DT": to_date_array(patients.death[certified]),
            "DEATH_DT_VALID": pa.repeat("Valid", len(certified)),
            "DEATHCAUSE_DIAG_UNDERLYING_CD": to_text_array(records.cause[records.is_certified], CAUSES),
        },
        "RRDA_ETHN": {
            "ALF_PE": patients.id[has_ethnicity],
            "ETHN_EC_ONS_DATE_LATEST_CODE": patients.ethnic_group[has_ethnicity] + 1,
            "ETHN_EC_ONS_DATE_LATEST_DESC": to_text_array(patients.ethnic_group[has_ethnicity], ETHNIC_GROUPS),
        },
    }


def _build_gp_tables(rng: Generator, records: Records) -> dict[str, dict | pa.Table]:
    patients, registrations = records.patients, records.registrations
    read, _ = build_code_pools()
    padded_codes = [code.ljust(8) for code in read.codes]

    def build_events(patient: np.ndarray, days: np.ndarray, code: np.ndarray, **overrides: np.ndarray) -> pa.Table:
        columns = {"EVENT_DT": to_date_array(days), "EVENT_CD": to_text_array(code, padded_codes)}
        return pa.table(_sample_linkage(rng, patients, patient) | columns | overrides)

    events = build_events(*records.gp_events)
    duplicates = events.slice(0, len(events) // 100)
    # These rows name conditions, so a reader that kept them would get different results.
    patient = rng.integers(0, len(patients), len(events) // 400)
    days = sample_integers(rng, patients.start[patient], patients.end[patient])
    code_groups = rng.choice(np.flatnonzero(read.has_codes[: len(LABELS)]), len(patient))
    code = read.sample_codes(rng, code_groups)
    mislinked = build_events(patient, days, code, ALF_STS_CD=np.full(len(patient), _BAD_LINKAGE, dtype=np.int32))
    # An undated record of a flag is history, so undated rows name only conditions.
    rows = np.flatnonzero(code_groups[: len(patient) // 5] < len(CONDITIONS))
    undated = build_events(patient[rows], np.full(len(rows), NEVER), code[rows])
    return {
        "WLGP_CLEAN_GP_REG_MEDIAN": {
            "ALF_PE": patients.id[registrations.patient],
            "START_DATE": to_date_array(registrations.start),
            # An open registration ends on 9999-12-31.
            "END_DATE": pa.array(registrations.end, pa.date32()),
        },
        "WLGP_GP_EVENT_CLEANSED": pa.concat_tables([events, duplicates, mislinked, undated]),
    }


def _build_admissions(rng: Generator, records: Records) -> dict[str, dict]:
    patients, stays, events = records.patients, records.stays, records.admitted_events
    _, icd = build_code_pools()
    # A few spells are repeated, badly linked to another patient and with a diagnosis of epilepsy.
    copied = sample_indices(rng, len(stays), 0.003)
    patient = np.concatenate([stays.patient, rng.integers(0, len(patients), len(copied))])
    start, end = (np.concatenate([days, days[copied]]) for days in (stays.start, stays.end))
    linkage = _sample_linkage(rng, patients, patient)
    linkage["ALF_STS_CD"][len(stays) :] = _BAD_LINKAGE
    spell = np.concatenate([records.stay[records.stay >= 0], np.arange(len(stays), len(patient))])
    code = np.concatenate([events.code, icd.sample_codes(rng, np.full(len(copied), LABELS.index("epilepsy")))])
    episodes = split_episodes(start, end, spell, np.concatenate([events.day, stays.start[copied]]))

    provider, number = _assign_keys(patients, patient)
    spell_keys = {"PROV_UNIT_CD": to_text_array(provider, _PROVIDERS), "SPELL_NUM_PE": pa.array(number)}
    episode_keys = {name: values.take(episodes.stay) for name, values in spell_keys.items()}
    episode_keys["EPI_NUM"] = to_text_array(episodes.number - 1, ["01", "02"])
    return {
        "PEDW_SPELL": spell_keys | linkage | {"ADMIS_DT": to_date_array(start), "DISCH_DT": to_date_array(end)},
        "PEDW_EPISODE": {
            **episode_keys,
            "EPI_STR_DT": to_date_array(episodes.start),
            "EPI_END_DT": to_date_array(episodes.end),
        },
        "PEDW_DIAG": {
            **{name: values.take(episodes.diagnosis_episode) for name, values in episode_keys.items()},
            "DIAG_NUM": episodes.diagnosis_rank + 1,
            "DIAG_CD_1234": to_text_array(code, icd.codes),
        },
    }


def _build_outpatients(rng: Generator, records: Records) -> dict[str, dict]:
    _, icd = build_code_pools()
    attended = records.outpatient_events
    # Missed appointments carry the diagnosis of the referral, which a reader must not count.
    missed = sample_indices(rng, len(attended.patient), 0.1)
    patient, days = (np.concatenate([values, values[missed]]) for values in (attended.patient, attended.day))
    code = np.concatenate([attended.code, icd.sample_codes(rng, np.full(len(missed), LABELS.index("epilepsy")))])
    attendance = np.concatenate([rng.choice([5, 5, 5, 6], len(attended.code)), rng.choice([2, 3, 4, 7], len(missed))])
    provider, number = _assign_keys(records.patients, patient)
    keys = {
        "PROV_UNIT_CD": to_text_array(provider, _PROVIDERS),
        "CASE_REC_NUM_PE": number // 1000 + 1_000_000_000,
        "ATT_ID_PE": number % 1000 + 1,
        "ATTEND_DT": to_date_array(days),
    }
    return {
        "OPDW_OUTPATIENTS": keys | _sample_linkage(rng, records.patients, patient) | {"ATTEND_CD": attendance},
        "OPDW_OUTPATIENTS_DIAG": {
            **keys,
            "DIAG_NUM": np.ones(len(code), dtype=np.int32),
            "DIAG_CD_123": to_text_array(code, [text[:3] for text in icd.codes]),
            "DIAG_CD_4": to_text_array(code, [text[3].strip("X") or None for text in icd.codes]),
        },
    }
