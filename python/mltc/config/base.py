"""What every group of settings shares."""

from datetime import date
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationInfo, field_validator


def _parse_iso_date(value: Any) -> date:
    """Pydantic would read a bare year as seconds since 1970."""
    try:
        return date.fromisoformat(str(value))
    except ValueError:
        raise ValueError("expected a date as yyyy-mm-dd") from None


Day = Annotated[date, BeforeValidator(_parse_iso_date)]


class Settings(BaseModel):
    """A field is a setting's one declaration: its type, default and, in the docstring, its meaning."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    @field_validator("*", mode="before")
    @classmethod
    def _reject_boolean_as_number(cls, given: Any, info: ValidationInfo) -> Any:
        """Pydantic would read `resamples: yes` as 1."""
        annotation = cls.model_fields[str(info.field_name)].annotation
        if isinstance(given, bool) and annotation in (int, int | None, float):
            raise ValueError("expected a number")
        return given
