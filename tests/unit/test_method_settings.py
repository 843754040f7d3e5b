import pytest
from pydantic import ValidationError

from mltc.config import Study


def test_the_default_method_depends_on_whether_data_is_given():
    assert (Study().method, Study(data="extract").method) == ("paper", "incidence")


def test_a_given_setting_overrides_its_preset():
    study = Study(data="extract", method="paper", washout_days=90)
    assert (study.washout_days, study.entry) == (90, "study_start")


def test_time_at_risk_ignores_presets_but_not_an_equal_given_value():
    study = Study(data="extract", method="paper", censor_at_deregistration=False)
    risk_settings = Study.model_validate_json(study.model_dump_json(exclude_unset=True)).get_risk_settings()
    assert (risk_settings["risk_washout_days"], risk_settings["risk_censor_at_deregistration"]) == (365, False)


def test_adjust_for_accepts_one_column_name():
    assert Study(adjust_for="smoking").adjust_for == ["smoking"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cohort": "everyone", "cohort_cases": "incident"}, "needs a condition in `cohort`"),
        ({"adjust_for": ["smoking", "smoking"]}, "adjust_for names a column twice"),
        ({"age_breaks": [65, 45]}, "age_breaks must be increasing"),
    ],
)
def test_inconsistent_cohort_settings_are_rejected(settings, message):
    with pytest.raises(ValidationError, match=message):
        Study(**settings)
