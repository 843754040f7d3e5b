"""Settings that choose the conditions and their codes."""

import re
import unicodedata
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, field_validator, model_validator

from mltc.config.base import Settings
from mltc.config.code_systems import normalize_code_system

EVERYONE = "everyone"
ICD10_CATEGORIES = "icd10_categories"
MAX_ID_LENGTH = 100
MAX_CONDITIONS = 3_000
MAX_DAYS = 36_500


def normalize_condition_id(name: str) -> str:
    """Convert `name` to snake case: `Barrett's oesophagus` gives `barretts_oesophagus`."""
    unaccented = re.sub("['’\u0300-\u036f]", "", unicodedata.normalize("NFKD", name.casefold()))
    condition = "_".join(re.findall(r"[^\W_]+", unaccented))
    if not condition.isascii() or not 1 <= len(condition) <= MAX_ID_LENGTH:
        raise ValueError(f"a condition id takes 1 to {MAX_ID_LENGTH} letters a-z, digits and underscores")
    return condition


def _wrap_in_list(value: Any) -> Any:
    return [] if value is None else [value] if isinstance(value, str | dict) else value


ConditionId = Annotated[str, AfterValidator(normalize_condition_id)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
FilePath = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
CodeSystem = Annotated[Name, AfterValidator(normalize_code_system)]


class Codelist(Settings):
    """A code list file, and the properties that it does not state."""

    path: FilePath
    """A delimited text file, optionally gzipped."""

    condition: ConditionId | None = None
    """The condition that its codes define."""

    code_system: CodeSystem | None = None
    """The system of its codes, such as `read2`, `icd10` or `snomed`. In a file of several, the one to import."""

    code_column: Annotated[int, Field(ge=1, strict=True)] | Name | None = None
    """The heading of the code column, or its number from 1."""

    kind: Literal["stem", "exact"] | None = None
    """Whether its codes cover their children. By default only ICD and OPCS-4 codes do."""

    extends: bool = False
    """Adds to the built-in codes instead of replacing them."""


class ConditionOverride(Settings):
    """Properties to change in a known condition, or to give a new one."""

    name: Name | None = None
    short_name: Name | None = None
    body_system: Name | None = None
    sex: Literal["male", "female", "both"] | None = None
    is_mental: bool | None = None
    is_flag: bool | None = None
    # `off` is not None, which would serialize as if the property were unset.
    recurrence_days: tuple[int, int] | Literal["off"] | None = None

    @field_validator("recurrence_days", mode="before")
    @classmethod
    def _parse_recurrence(cls, value: Any) -> tuple[int, int] | str:
        if value is False or value in (None, "off"):
            return "off"
        match value:
            case [int(minimum), int(maximum)] if 1 <= minimum <= maximum <= MAX_DAYS:
                return minimum, maximum
        raise ValueError(f"expected `off`, or the minimum and maximum days from 1 to {MAX_DAYS}, such as [90, 365]")


class CodeSettings(Settings):
    """Conditions and code lists"""

    cohort: ConditionId | list[ConditionId] = "intellectual_disability"
    """The condition or code list that patients must have a record from; a list of them, of which any one is
    enough; or `everyone`."""

    codelists: list[Codelist] = Field([])
    """Your own lists: files with the columns `condition, code_system, code`, or entries such as
    `{path: epilepsy.csv, condition: epilepsy, code_system: read2}`. A list replaces the built-in codes for
    each condition and code system that it names."""

    conditions: dict[ConditionId, ConditionOverride] = Field({})
    """Changes by condition id, such as `insomnia: {recurrence_days: off}`. Each takes `name`, `short_name`,
    `body_system`, `sex`, `is_mental`, `is_flag` and `recurrence_days` (`[minimum, maximum]` or `off`)."""

    drop_conditions: Annotated[list[ConditionId], BeforeValidator(_wrap_in_list)] = Field([])
    """Conditions to remove from the study."""

    only_conditions: Annotated[list[ConditionId], BeforeValidator(_wrap_in_list)] = Field([])
    """The conditions to study; by default, all. The others count only in the number of conditions that
    transitions are adjusted for."""

    ignore_code_systems: Annotated[list[CodeSystem], BeforeValidator(_wrap_in_list)] = Field([])
    """Code systems whose records may stay unmatched. Otherwise the run stops when no list can match over 5% of
    a table's records."""

    condition_set: FilePath | None = None
    """Replaces the 40 built-in conditions: `icd10_categories`, or the path of a map (such as a phecode map) or
    of a directory of lists (such as CALIBER's). Only its conditions that are in the records are studied."""

    condition_set_definitions: FilePath | None = None
    """A file of names, groups and sexes for `condition_set`, such as `phecodeX_info.csv`, or of ICD-10 titles
    with the columns `code, title`."""

    condition_set_code_system: CodeSystem | None = None
    """The code system of files in `condition_set` that do not state one."""

    exclude_chapters: Annotated[list[Name], BeforeValidator(_wrap_in_list)] = Field(
        ["XV", "XVI", "XVIII", "XIX", "XX", "XXI"]
    )
    """The chapters that `icd10_categories` omits, as WHO's Roman numerals. By default pregnancy, perinatal
    conditions, symptoms, injuries, external causes and factors influencing health status."""

    phecode_level: int | None = Field(None, ge=1, le=4)
    """Rolls each phecode up to this level, so that no condition contains another: 1 gives `250`, 2 gives
    `250.2`. By default the map is used as published."""

    @property
    def cohort_conditions(self) -> list[str]:
        """The ids that define the cohort; empty for `everyone`."""
        return [condition for condition in _wrap_in_list(self.cohort) if condition != EVERYONE]

    @field_validator("cohort", mode="plain", json_schema_input_type=str | list[str])
    @classmethod
    def _parse_cohort(cls, value: Any) -> str | list[str]:
        """A single id stays a string, so that `[autism]` and `autism` are the same study."""
        names = _wrap_in_list(value)
        if not isinstance(names, list) or not names or not all(isinstance(name, str) for name in names):
            raise ValueError(f"expected a condition id, a list of them, or `{EVERYONE}`")
        conditions = sorted(set(map(normalize_condition_id, names)))
        if len(conditions) > 1 and EVERYONE in conditions:
            raise ValueError(f"`{EVERYONE}` cannot be combined with conditions")
        return conditions if len(conditions) > 1 else conditions[0]

    @field_validator("codelists", mode="before")
    @classmethod
    def _expand_paths(cls, value: Any) -> Any:
        entries = _wrap_in_list(value)
        if not isinstance(entries, list):
            return value
        return [{"path": entry} if isinstance(entry, str) else entry for entry in entries]

    @field_validator("conditions", mode="before")
    @classmethod
    def _validate_unique_ids(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return {} if value is None else value
        if len({normalize_condition_id(str(key)) for key in value}) < len(value):
            raise ValueError("two entries normalize to the same condition id")
        return {key: {} if override is None else override for key, override in value.items()}

    @model_validator(mode="after")
    def _validate_condition_set_options(self) -> Self:
        for name in ("condition_set_definitions", "condition_set_code_system", "phecode_level"):
            if getattr(self, name) and not self.condition_set:
                raise ValueError(f"`{name}` requires `condition_set`")
        return self
