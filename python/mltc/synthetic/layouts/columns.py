"""Converts the samplers' arrays to Arrow columns and tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mltc.synthetic.patients import Exclusion, Patients
from mltc.synthetic.sampling import NEVER


def to_date_array(days: np.ndarray) -> pa.Array:
    return pa.array(days.astype(np.int32, copy=False), pa.date32(), mask=days == NEVER)


def to_text_array(indices: np.ndarray, texts: Sequence[str | None]) -> pa.Array:
    """A dictionary-encoded array of `texts[index]`. None gives null."""
    values = pa.array(texts, pa.string())
    is_null = values.is_null().to_numpy(zero_copy_only=False)[indices] if values.null_count else None
    return pa.DictionaryArray.from_arrays(pa.array(indices, pa.int32(), mask=is_null), values.fill_null(""))


def to_quintile_array(quintiles: np.ndarray) -> pa.Array:
    return pa.array(quintiles, pa.int32(), mask=(quintiles < 1) | (quintiles > 5))


def build_table(header: str, **columns: Any) -> pa.Table:
    """A table with the space-separated columns of `header`. A scalar is repeated; an omitted column is null."""
    row_count = next(len(values) for values in columns.values() if not isinstance(values, str | int))
    arrays = {name: pa.nulls(row_count, pa.string()) for name in header.split()}
    for name, values in columns.items():
        arrays[name] = pa.repeat(values, row_count) if isinstance(values, str | int) else values
    return pa.table(arrays)


def get_birth_dates(patients: Patients) -> pa.Array:
    return to_date_array(np.where(patients.exclusion == Exclusion.NO_BIRTH_DATE, NEVER, patients.birth))


def split_birth_dates(patients: Patients) -> tuple[pa.Array, pa.Array, pa.Array]:
    """The year, month and day."""
    dates = get_birth_dates(patients)
    exact_dates = dates if patients.has_birth_month else pa.nulls(len(dates), dates.type)
    return pc.year(dates), pc.month(exact_dates), pc.day(exact_dates)


def encode_sexes(patients: Patients, male: str, female: str, unknown: str | None) -> pa.Array:
    indices = np.where(patients.exclusion == Exclusion.SEX_NOT_KNOWN, 2, ~patients.is_male)
    return to_text_array(indices, [male, female, unknown])


def rank_within_groups(groups: np.ndarray) -> np.ndarray:
    """For each element, the number of earlier elements with the same value."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), dtype=np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks
