"""Applies a study's mapping to a layout's columns, and finds those columns in a header."""

from collections.abc import Collection, Sequence

from mltc.config import Study
from mltc.csv_reader import normalize_identifier
from mltc.errors import InputError
from mltc.load.layouts import LAYOUTS, ColumnSpec

type ColumnSpecs = dict[str, ColumnSpec]

_BUILT_IN_GROUPINGS = ("sex", "age", "deprivation_quintile", "ethnic_group")


def get_grouping_columns(study: Study) -> list[str]:
    """The patient columns, built-in or custom, that the study stratifies by or adjusts for."""
    return [name for name in dict.fromkeys([*study.stratify_by, *study.adjust_for]) if name != "age"]


def get_custom_columns(study: Study) -> dict[str, str]:
    """For each custom grouping column, its key among the specs of `patients`."""
    names = [name for name in get_grouping_columns(study) if name not in _BUILT_IN_GROUPINGS]
    return {name: f"custom_{index}" for index, name in enumerate(names)}


def get_column_specs(study: Study, table: str, found_tables: Collection[str]) -> ColumnSpecs:
    """The columns that the study reads for a raw table, those of its mapping's lookup included."""
    layout, mapping = LAYOUTS[study.layout], study.get_mapping(table)
    specs = {column: spec for column, spec in layout[table].columns.items() if spec.type != "filter"}
    mapped = mapping.columns | (mapping.lookup.columns if mapping.lookup else {})
    if unknown := [column for column in (*mapped, *mapping.values) if column not in specs]:
        raise InputError(f"the mapping has `{unknown[0]}`; expected one of {', '.join(specs)}.")

    required = set(mapping.values)
    if table == "patients":
        supplied = {column for other in found_tables if other != table for column in layout[other].columns}
        supplied |= {
            spec.provides for other in found_tables for spec in layout[other].columns.values() if spec.provides
        }
        required |= set(get_grouping_columns(study)) - supplied
    for column in required & specs.keys():
        specs[column] = specs[column].model_copy(
            update={"names": specs[column].names or (column,), "is_optional": False}
        )
    for column, names in mapped.items():
        if not names and specs[column].is_required and column != "end_date":
            raise InputError(f"`{column}` is required, so it cannot be mapped to null.")
        if names and len(names) > 1 and column != "code":
            raise InputError(f"only `code` can be mapped to several columns, not `{column}`.")
        changes = {"names": tuple(names or ()), "is_optional": False, "is_wide": bool(names) and column == "code"}
        specs[column] = specs[column].model_copy(update=changes)
    if table == "patients":
        specs |= {key: ColumnSpec(type="text", names=(name,)) for name, key in get_custom_columns(study).items()}
    return specs | _get_filter_specs(study, table)


def _get_filter_specs(study: Study, table: str) -> ColumnSpecs:
    """The study's `keep` replaces the layout's filter on the same column."""
    filters = [
        spec.model_copy(update={"values": tuple(map(str, getattr(study, spec.values_setting)))})
        if spec.values_setting
        else spec
        for spec in LAYOUTS[study.layout][table].columns.values()
        if spec.type == "filter"
    ]
    filters += [
        ColumnSpec(type="filter", names=(name,), values=tuple(values))
        for name, values in study.get_mapping(table).keep.items()
    ]
    by_name = {normalize_identifier(spec.names[0]): spec for spec in filters}
    # The study's filters come first, so that staging can override the layout's without overriding those.
    ordered = sorted(by_name.values(), key=lambda spec: spec.problem != "filtered_out")
    return {f"filter_{index}": spec for index, spec in enumerate(ordered)}


def match_columns(specs: ColumnSpecs, header: Sequence[str]) -> dict[str, list[int]]:
    """The indexes of each column in the header. Messages never quote the header, which may be a row of data."""
    found = {column: indexes for column, spec in specs.items() if (indexes := spec.find_indexes(header))}
    missing = [
        (" and " if spec.is_wide else " or ").join(spec.names)
        for column, spec in specs.items()
        if spec.is_required and column not in found
    ]
    if missing:
        raise InputError(describe_missing_columns(", ".join(missing)))
    for column, indexes in found.items():
        if len(indexes) > 1 and not specs[column].is_wide:
            raise InputError(f"more than one column is named {specs[column].names[0]}.")
    return found


def describe_missing_columns(names: str) -> str:
    return (
        f"no column {names}. Under `tables`, give its name in `columns`, "
        "or list the columns in `header` if there is no header row."
    )
