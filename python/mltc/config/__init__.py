"""Every setting of a study, declared once."""

from mltc.config.analysis import AnalysisSettings
from mltc.config.codes import CodeSettings
from mltc.config.cohort import CohortSettings
from mltc.config.engine import EngineSettings
from mltc.config.inputs import InputSettings
from mltc.config.method import MethodSettings
from mltc.config.release import ReleaseSettings
from mltc.config.transitions import TransitionSettings

GROUPS = (
    MethodSettings,
    InputSettings,
    CodeSettings,
    CohortSettings,
    TransitionSettings,
    AnalysisSettings,
    ReleaseSettings,
    EngineSettings,
)


class Study(
    MethodSettings,
    InputSettings,
    CodeSettings,
    CohortSettings,
    TransitionSettings,
    AnalysisSettings,
    ReleaseSettings,
    EngineSettings,
):
    """The study file, which is also the dbt vars."""
