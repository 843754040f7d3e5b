"""Cohort eligibility, follow-up and strata."""

from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from mltc.config.base import Day, Settings


def _wrap_column_name(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


ColumnNames = Annotated[list[str], BeforeValidator(_wrap_column_name)]


class CohortSettings(Settings):
    """Cohort and strata"""

    study_start: Day = date(2000, 1, 1)
    """The first day of the study."""

    study_end: Day = date(2021, 12, 31)
    """The last day of the study."""

    entry: Literal["study_start", "open"] = "open"
    """`study_start` admits patients who are eligible on that day; `open` admits each on their first eligible day."""

    min_age: int = Field(18, ge=0, le=120)
    """Completed years of age needed on entry."""

    washout_days: int = Field(365, ge=0, le=36525)
    """Days of registration needed before entry. Diagnoses in them are history."""

    enter_at_cohort_record: bool = True
    """Follow-up starts no earlier than the first record of the cohort's list."""

    cohort_cases: Literal["all", "incident"] = "all"
    """`incident` admits only patients whose first record of the cohort's list is on or after their first eligible
    day, which follows the washout."""

    censor_at_deregistration: bool = True
    """Follow-up ends with the registration or observation period."""

    min_condition_count: int = Field(0, ge=0)
    """Conditions that a patient needs to be in the cohort."""

    stratum_age: Literal["entry", "median_diagnosis"] = "entry"
    """The age that `age_breaks` applies to: at `entry`, or the median over first diagnoses (`median_diagnosis`)."""

    use_earlier_records: bool = True
    """Dates a diagnosis from records before entry too, so that a prevalent condition is not counted as incident."""

    stratify_by: ColumnNames = Field(["sex", "age"])
    """Any of `sex`, `age`, `deprivation_quintile`, `ethnic_group` or other patient columns; `[]` for none."""

    age_breaks: list[int] = Field([45])
    """The ages at which a new age group starts."""

    adjust_for: ColumnNames = Field([])
    """Categorical patient columns that rate ratios are adjusted for, besides sex, age and calendar period:
    `deprivation_quintile`, `ethnic_group` or your own. A missing value is a category."""

    comparison_group: bool = False
    """Compares the cohort with the other eligible patients, and with its own time before the first cohort record."""

    long_stay_days: int = Field(4, ge=1, le=89)
    """Nights in hospital that make a stay long."""

    @model_validator(mode="after")
    def _validate_cohort_settings(self) -> Self:
        if self.study_end < self.study_start:
            raise ValueError("study_end is before study_start")
        if self.age_breaks != sorted({age for age in self.age_breaks if age > 0}):
            raise ValueError("age_breaks must be increasing ages above 0, such as [45, 65]")
        if self.cohort_cases == "incident" and not getattr(self, "cohort_conditions", True):
            raise ValueError("`cohort_cases: incident` needs a condition in `cohort`; got `everyone`")
        for name, columns in (("stratify_by", self.stratify_by), ("adjust_for", self.adjust_for)):
            if len(set(columns)) < len(columns):
                raise ValueError(f"{name} names a column twice")
        return self
