"""Refuses a study that would get different results from a filtered extract than from the database."""

from collections.abc import Collection, Iterator

from mltc.config import Study
from mltc.csv_reader import normalize_identifier
from mltc.errors import CodelistError, InputError
from mltc.load.filtered.exports import PARENT_TABLES, TableExport, get_exported_cohort, plan_export
from mltc.load.filtered.extract_manifest import EXPORT_AGAIN, ExtractManifest
from mltc.load.filtered.prefixes import Prefix, list_prefixes
from mltc.load.layouts import EVENT_TABLES, LAYOUTS


def validate_extract_coverage(study: Study, manifest: ExtractManifest, tables: Collection[str]) -> None:
    """`tables` are those that were found, in the extract or in other files."""
    problems, exports = [], []
    for table in LAYOUTS[study.layout]:
        if study.get_mapping(table).ignore:
            continue
        try:
            if manifest.get_header(table):
                exports.append(export := _validate_columns(study, manifest, table, tables))
                problems += [f"{table}: in the database, {fault}" for fault in _find_database_faults(manifest, export)]
            elif table not in tables:
                _validate_omission(manifest, table)
        except InputError as error:
            problems.append(f"{table}: {error}")
    prefixes = list_prefixes(study, exports)
    if problems := problems + list(_find_missing_patients(study, manifest, prefixes, tables)):
        raise InputError(*problems)
    if conditions := _find_uncovered_conditions(manifest, "code", prefixes):
        names = ", ".join(conditions[:5]) + (f" and {len(conditions) - 5} more" if conditions[5:] else "")
        raise CodelistError(f"The extract was filtered without some codes for {names}. {EXPORT_AGAIN}")


def _validate_omission(manifest: ExtractManifest, table: str) -> None:
    advice = f"or set `tables.{table}` to `ignore`."
    if manifest.get_details("ignored", table):
        raise InputError(f"the extract was made for a study that ignored it. Export again, {advice}")
    if manifest.get_details("database column", table):
        raise InputError(f"only the database has it. Export again, adding --with {table}, {advice}")


def _validate_columns(study: Study, manifest: ExtractManifest, table: str, tables: Collection[str]) -> TableExport:
    if not (database_columns := manifest.get_details("database column", table)):
        raise InputError(
            "the database's catalog did not list its columns, so a required one may be missing. "
            f"If its name is an alias, export again with --table {table}=SCHEMA.VIEW."
        )
    export = plan_export(study, table, tables, database_columns)
    exported = set(map(normalize_identifier, manifest.get_header(table)))
    if missing := [name for name in export.columns if normalize_identifier(name) not in exported]:
        options = " ".join(f"--with {table}.{name}" for name in missing)
        raise InputError(f"the study reads {', '.join(missing)}, which was not exported. Export again: {options}")
    if unused := set(export.selectors) - set(manifest.get_details("chosen by", table)):
        raise InputError(f"its rows were not selected by {min(unused)}, as this study requires. {EXPORT_AGAIN}")
    return export


def _find_database_faults(manifest: ExtractManifest, export: TableExport) -> Iterator[str]:
    """Rows that join or match nothing are not exported, so the limits of `int_input_violations` are repeated here."""
    joined_count, sampled_count = manifest.get_counts("joined", export.table) or (0, 0)
    patient_count = sum(manifest.get_counts("database rows", "patients"))
    if export.table in PARENT_TABLES:
        if 2 * joined_count < sampled_count:
            parent = PARENT_TABLES[export.table][0]
            yield f"most rows join to nothing in {parent}. Check that both views are from one refresh."
    elif sampled_count > 20 * joined_count and 100 * joined_count < patient_count:
        yield "its ids join to almost no row of patients. Check that both tables hold the same kind of id."
    if export.codes and sampled_count and not manifest.get_details("spellings", export.table):
        yield (
            "no code is in any code list. Set the table's `code_system` or add `codelists`, and export again; "
            "or set the table to `ignore`."
        )


def _find_missing_patients(
    study: Study, manifest: ExtractManifest, prefixes: list[Prefix], tables: Collection[str]
) -> Iterator[str]:
    if not manifest.cohort:
        return
    scope = f"The extract holds only patients with a code for {' or '.join(manifest.cohort)}"
    cohort = get_exported_cohort(study)
    if not cohort:
        setting = "`comparison_group`" if study.comparison_group else "`cohort: everyone`"
        yield f"{scope}, and {setting} requires the others too. {EXPORT_AGAIN}"
    cohort_prefixes = [prefix for prefix in prefixes if prefix.condition in cohort]
    if conditions := _find_uncovered_conditions(manifest, "cohort code", cohort_prefixes):
        yield f"{scope}, and this study's codes for {', '.join(conditions)} would find others. {EXPORT_AGAIN}"
    for table in sorted(tables):
        if LAYOUTS[study.layout][table].input_table in EVENT_TABLES and not manifest.get_header(table):
            yield f"{scope}, and {table}, which is not part of it, could find others. {EXPORT_AGAIN}"


def _find_uncovered_conditions(manifest: ExtractManifest, fact: str, prefixes: list[Prefix]) -> list[str]:
    exported = {form: set(manifest.get_details(fact, form)) for form in {prefix.form for prefix in prefixes}}
    return sorted(
        {
            condition
            for condition, form, text in prefixes
            if not any(f"{text[: end + 1]}*" in exported[form] for end in range(len(text)))
        }
    )
