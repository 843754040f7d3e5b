"""The columns that a study requires of each table, and those by which its rows are selected."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from mltc.config import Study
from mltc.config.code_systems import CLASSIFICATIONS, normalize_code_system
from mltc.csv_reader import normalize_identifier
from mltc.errors import InputError
from mltc.load.column_mapping import get_column_specs, match_columns

# How the script normalizes a recorded code before it tests the prefixes. `name` is for condition names and mapped
# values, and `whole` for other code systems. Manifests store these values.
type CodeForm = Literal["read2", "icd10", "whole", "name"]

# For each table with no patient id: the table that has one, and the columns on which they join.
PARENT_TABLES = {
    "episode_diagnoses": ("hospital_stays", ("provider", "spell")),
    "episodes": ("hospital_stays", ("provider", "spell")),
    "appointment_diagnoses": ("appointments", ("provider", "case_record", "attendance")),
}


@dataclass(frozen=True)
class TableExport:
    """Columns have the database's names."""

    table: str
    columns: list[str]
    keys: dict[str, str]
    """By the layout's name."""
    codes: list[list[str]]
    """For each code of a row, the columns that are concatenated to give it."""
    forms: list[CodeForm]
    code_system: str | None
    """None if a column gives it, or if the table has no codes."""

    @property
    def selectors(self) -> list[str]:
        """How rows are selected, as the manifest records it."""
        return [f"{normalize_identifier(name)} as {column}" for column, name in self.keys.items()] + [
            f"{normalize_identifier(''.join(names))} as {form} codes" for names in self.codes for form in self.forms
        ]


def get_code_form(system: str) -> CodeForm:
    return "read2" if system in ("read2", "ctv3") else "icd10" if system in CLASSIFICATIONS else "whole"


def get_exported_cohort(study: Study) -> list[str]:
    """The conditions whose codes select the patients, or none if the study requires every patient."""
    return [] if study.comparison_group else study.cohort_conditions


def plan_export(study: Study, table: str, tables: Collection[str], header: Sequence[str]) -> TableExport:
    """What the study would read of `table`, in a database that has `tables` and gives it the columns `header`."""
    mapping, specs = study.get_mapping(table), get_column_specs(study, table, tables)
    if mapping.lookup:
        raise InputError("a filtered extract cannot have a `lookup`. Join the tables in a view, and name the view.")
    found = {column: [header[index] for index in indexes] for column, indexes in match_columns(specs, header).items()}
    keys = {
        column: names[0]
        for column, names in found.items()
        if specs[column].type in ("patient_id", "key", "label") and column != "episode"
    }
    if mapped_keys := keys.keys() & mapping.values:
        raise InputError(f"maps the `values` of {min(mapped_keys)}, which the database must join on unchanged.")
    codes = [[name] for name in found.get("code") or found.get("condition", [])]
    if "category" in found:
        codes.append(found["category"] + found.get("subcategory", []))

    forms: list[CodeForm] = ["name"] if "condition" in found or "code" in mapping.values else []
    system = None
    if "code_system" in found:
        forms += ["read2", "icd10", "whole"]
    elif "code_system" in specs:
        try:
            system = normalize_code_system(mapping.code_system or specs["code_system"].default or "")
        except ValueError as error:
            raise InputError(str(error)) from None
        forms.append(get_code_form(system))
    columns = list(dict.fromkeys(name for names in found.values() for name in names))
    return TableExport(table, columns, keys, codes, forms, system)
