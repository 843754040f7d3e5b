"""The analysis method, and the defaults that it gives other settings."""

from typing import Any, Literal, Self

from pydantic import ModelWrapValidatorHandler, model_validator

from mltc.config.base import Settings

# The fields declare the defaults of `method: incidence`.
PAPER_PRESETS: dict[str, Any] = {
    "trajectory_steps": "pairs",
    "entry": "study_start",
    "washout_days": 0,
    "enter_at_cohort_record": False,
    "censor_at_deregistration": False,
    "use_earlier_records": False,
    "min_condition_count": 1,
    "stratum_age": "median_diagnosis",
}

_RISK_SETTINGS = ("entry", "washout_days", "enter_at_cohort_record", "censor_at_deregistration", "use_earlier_records")


class MethodSettings(Settings):
    """Method"""

    method: Literal["incidence", "paper"] = "incidence"
    """`incidence` finds transitions from rates over time at risk; `paper` follows Kousovista et al. It sets the
    defaults of other settings. With no `data`, the default is `paper`."""

    @model_validator(mode="wrap")
    @classmethod
    def _apply_presets(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(given, dict):
            return validate(given)
        if not (given.get("data") or given.get("tables")):
            given = {"method": "paper"} | given
        presets = PAPER_PRESETS if given.get("method") == "paper" else {}
        settings = validate(presets | given)
        # A preset is a default: `get_risk_settings` must distinguish it from a value in the study file.
        settings.model_fields_set.difference_update(presets.keys() - given.keys())
        return settings

    def get_risk_settings(self) -> dict[str, Any]:
        """Return the `risk_*` values that bound time at risk: the study's own, or else the `incidence` defaults."""
        fields = type(self).model_fields
        return {
            f"risk_{name}": getattr(self, name) if name in self.model_fields_set else fields[name].default
            for name in _RISK_SETTINGS
        }
