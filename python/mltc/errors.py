"""The errors that users see. Logic branches on the class or its `code`, never on a message."""

from collections.abc import Sequence


class StudyError(Exception):
    """An error that the user can correct. Each problem names its cause and holds no patient value."""

    code = "study_error"

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems
        # The errors that were merged into this one, each with its own code.
        self.causes: Sequence[StudyError] = ()

    def __str__(self) -> str:
        return "\n".join(self.problems)


class SettingError(StudyError):
    """A study file or option is invalid."""

    code = "invalid_setting"


class InputError(StudyError):
    """An input table is missing, unreadable or inconsistent."""

    code = "invalid_input"


class CodelistError(StudyError):
    """A code list or condition definition is invalid."""

    code = "invalid_codelist"


class LimitError(StudyError):
    """The study exceeds a documented limit, or the memory or disk available."""

    code = "limit_exceeded"


class WarehouseError(StudyError):
    """A warehouse is missing, locked or incomplete."""

    code = "invalid_warehouse"


class OutputError(StudyError):
    """Writing an output would lose data, or the output is in use."""

    code = "output_conflict"


class EngineError(StudyError):
    """dbt, DuckDB or Spark failed."""

    code = "engine_failure"


def create_error(code: str, *problems: str) -> StudyError:
    """Return an instance of the subclass that has `code`."""
    return next((cls for cls in StudyError.__subclasses__() if cls.code == code), StudyError)(*problems)


def merge_errors(errors: Sequence[StudyError]) -> StudyError:
    """Return one error with the problems of all `errors`. It keeps their code if they share one."""
    problems = dict.fromkeys(problem for error in errors for problem in error.problems)
    codes = {error.code for error in errors}
    merged = create_error(codes.pop() if len(codes) == 1 else StudyError.code, *problems)
    merged.causes = errors
    return merged
