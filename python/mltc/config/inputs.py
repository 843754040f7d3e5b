"""Where the records are and how to read them."""

import io
import re
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from mltc.config.base import Settings
from mltc.config.code_systems import normalize_code_system
from mltc.paths import PROJECT

LAYOUT_FILES = {path.parent.name: path for path in sorted(PROJECT.glob("models/staging/*/layout.toml"))}


def _validate_encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding=name)
    except LookupError:
        raise ValueError("this is not an encoding; usual ones are utf-8, cp1252 and utf-16") from None
    return name


def _validate_date_format(pattern: str) -> str:
    fields = set(re.findall("%(.?)", pattern))
    if not fields & set("Yy") or not fields <= set("YymbBdHIMSfp"):
        raise ValueError("write it with %d, %m or %b, and %Y or %y, in quotes, such as '%m/%d/%Y'")
    return pattern


def _restore_yaml_text(value: Any) -> Any:
    """YAML makes a date of 1900-01-01, and the same boolean of `yes`, `on` and `true`."""
    if isinstance(value, bool):
        raise ValueError("put it in quotes, as the data spells it")
    return value.isoformat() if type(value) is date else value


Value = Annotated[str, BeforeValidator(_restore_yaml_text)]
_Item = TypeVar("_Item")
OneOrMore = Annotated[
    list[_Item],
    Field(min_length=1),
    BeforeValidator(lambda given: given if isinstance(given, list) else [given]),
]
Encoding = Annotated[str, AfterValidator(_validate_encoding)]
DateFormat = Annotated[str, AfterValidator(_validate_date_format)]


class SourceMapping(Settings):
    """Where a table is, and how its files are written."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    source: OneOrMore[str] | None = None
    """Files, directories or globs within `data`; or tables, when `data` is a DuckDB file."""

    model: str | None = None
    """In place of `source`: a table or view model of the dbt project that installs this package."""

    header: list[str] | None = None
    """The names of all the columns, in order, for files that have no header row."""

    date_format: DateFormat | None = None
    """Replaces the study's `date_format` for this table."""

    encoding: Encoding | None = None
    """Replaces the study's `encoding` for this table."""

    @model_validator(mode="after")
    def _validate_one_source(self) -> Self:
        if self.source and self.model:
            raise ValueError("give `source` or `model`, not both")
        return self


class LookupMapping(SourceMapping):
    """A second table that supplies some of a table's columns."""

    key: dict[str, str] = Field(min_length=1)
    """The column or columns that both tables have; or, for each column of the table, its name in the lookup."""

    columns: dict[str, OneOrMore[str]] = Field(min_length=1)
    """The lookup's name for each column that it supplies."""

    @field_validator("key", mode="before")
    @classmethod
    def _expand_shared_names(cls, given: Any) -> Any:
        names = [given] if isinstance(given, str) else given
        return {str(name): name for name in names} if isinstance(names, list) else given

    @model_validator(mode="after")
    def _validate_lookup(self) -> Self:
        if not (self.source or self.model):
            raise ValueError("give the lookup's `source`")
        if any(len(names) > 1 or set(names[0]) & set("*?[") for names in self.columns.values()):
            raise ValueError("map each of a lookup's `columns` to one column")
        return self


class TableMapping(SourceMapping):
    """How one table differs from what its layout expects."""

    columns: dict[str, OneOrMore[str] | None] = Field(default={})
    """Your name for each column, or `null` to ignore it. `code` may be a list or a pattern of columns."""

    values: dict[str, dict[Value, Value | None]] = Field(default={})
    """For a column, your values and what they stand for."""

    keep: dict[str, OneOrMore[Value]] = Field(default={})
    """Columns of yours, and the values that a row must have in them to be used."""

    code_system: Annotated[str, AfterValidator(normalize_code_system)] | None = None
    """The system of the codes, where no column gives it."""

    birth_year_offset: int = Field(default=0, ge=-9999, le=9999)
    """Added to `birth_year`."""

    lookup: LookupMapping | None = None
    """A table to join on `key`, and the `columns` to take from it."""

    ignore: bool = False
    """Goes without the table. The word `ignore` alone says the same."""

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, given: Any) -> Any:
        if isinstance(given, str):
            return {"ignore": True} if given == "ignore" else {"source": given}
        return given


class InputSettings(Settings):
    """Inputs"""

    data: str | None = None
    """A directory of files named after the tables, or a DuckDB file. Left out, the synthetic cohort is used."""

    layout: Literal[*LAYOUT_FILES] = "standard"  # type: ignore[valid-type]
    """Which tables and columns the data holds."""

    tables: dict[str, TableMapping] = Field(default={})
    """For a table that differs from the layout: its `source`, `columns`, `values` and so on, or `ignore`."""

    date_format: DateFormat | None = None
    """How dates are written, such as '%m/%d/%Y'. Needed only for month-first dates and two-digit years."""

    encoding: Encoding = "utf-8"
    """The encoding of the text files in `data`, such as cp1252 or utf-16."""

    linkage_statuses: list[int] = Field([1, 4, 39], min_length=1)
    """In the `sail` layout, the values of ALF_STS_CD that are accepted."""

    max_unreadable_percent: float = Field(1, ge=0, le=100)
    """The run stops when more of a table's rows than this are unreadable, or conflict with each other."""

    study_folder: Path = Path()
    """Where relative paths start. `mltc` sets it to the study file's directory; dbt uses the working one."""

    synthetic: bool = False
    """Marks every output as synthetic. Data written by `mltc synth` is marked without it."""

    @field_validator("layout", mode="before")
    @classmethod
    def _lowercase_layout(cls, given: Any) -> Any:
        return given.lower() if isinstance(given, str) else given

    @field_validator("data", mode="before")
    @classmethod
    def _validate_data(cls, given: Any) -> Any:
        if given is None or not str(given).strip():
            raise ValueError("it is blank; name the directory or DuckDB file that holds the extract")
        return str(given) if isinstance(given, Path) or type(given) is int else given

    def get_mapping(self, table: str) -> TableMapping:
        return self.tables.get(table, TableMapping())

    @property
    def is_demo(self) -> bool:
        return self.data is None and not self.tables
