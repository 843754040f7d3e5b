"""The condition and rule types, and the built-in seeds."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import pyarrow as pa
from pyarrow import csv

from mltc.paths import SEEDS

BUILT_IN = "built-in"


class Condition(NamedTuple):
    """A condition or flag. `is_from_set` marks one that is kept only if it is in the records."""

    condition: str
    name: str
    short_name: str
    body_system: str | None = None
    is_flag: bool = False
    is_mental: bool = False
    recurrence_min_days: int | None = None
    recurrence_max_days: int | None = None
    sex: str | None = None
    is_studied: bool = True
    defines_cohort: bool = False
    is_from_set: bool = False


class Rule(NamedTuple):
    """Read codes have no trailing dots, unless a term code follows; ICD codes have no dot."""

    condition: str
    code_system: str
    code: str
    kind: str
    is_excluded: bool = False
    is_chronic: bool = False
    label: str | None = None
    origin: str = BUILT_IN
    is_replacement: bool = False
    """Its list replaces the condition's built-in codes in this system."""


def load_builtin_conditions() -> list[Condition]:
    return list(_load_rows("builtin_conditions", Condition))


def load_builtin_rules() -> list[Rule]:
    return list(_load_rows("builtin_code_rules", Rule))


def build_table(rows: Sequence[tuple[Any, ...]], row_type: type[Condition | Rule]) -> pa.Table:
    return pa.Table.from_struct_array(pa.array(rows, pa.struct(_get_schema(row_type))))


@cache
def _load_rows(seed: str, row_type: type[Condition | Rule]) -> tuple[Any, ...]:
    options = csv.ConvertOptions(column_types=_get_schema(row_type), strings_can_be_null=True, null_values=[""])
    return tuple(row_type(**row) for row in csv.read_csv(SEEDS / f"{seed}.csv", convert_options=options).to_pylist())


def _get_schema(row_type: type[Condition | Rule]) -> pa.Schema:
    types: dict[Any, pa.DataType] = {bool: pa.bool_(), int | None: pa.int32()}
    return pa.schema({name: types.get(kind, pa.string()) for name, kind in row_type.__annotations__.items()})
