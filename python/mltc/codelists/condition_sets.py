"""Replaces the built-in conditions with ICD-10 categories, a published map or a directory of lists."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from pathlib import Path

from mltc.codelists.builtin import Condition, Rule
from mltc.codelists.conditions import get_name_key
from mltc.codelists.icd10_categories import build_icd10_categories
from mltc.codelists.importer import parse_rules, prefix_errors, select_system_rows
from mltc.codelists.list_file import CONDITION_ROLES, ListFile, Row, read_list_file
from mltc.codelists.phecodes import get_phecode_id, parse_phecode_map
from mltc.config import Study
from mltc.config.codes import ICD10_CATEGORIES, normalize_condition_id
from mltc.csv_reader import read_csv
from mltc.errors import CodelistError

MAX_SHORT_NAME_LENGTH = 32
_LIST_FILE_NAME = re.compile(r"(?!readme|licen[cs]e|[.~])(.+?)\.(csv|tsv|txt)(\.gz)?", re.IGNORECASE)
_ID_ROLES = (*CONDITION_ROLES, "code")
_SEXES = {"male": "male", "m": "male", "female": "female", "f": "female", "both": "both", "all": "both", "": ""}
# The property that each role gives. A later role takes precedence.
_PROPERTY_ROLES = {
    **dict.fromkeys(("condition", "phenotype", "name"), "name"),
    **dict.fromkeys(("category", "body_system"), "body_system"),
    "sex": "sex",
}

# By condition id: `name`, `body_system`, `sex`, and the `code` that identifies a category or phecode.
type Properties = dict[str, dict[str, str]]


def apply_condition_set(
    study: Study, builtins: list[Condition], builtin_rules: list[Rule], referenced_ids: Container[str]
) -> tuple[list[Condition], list[Rule]]:
    """Return the set, the built-in flags, and the built-in conditions that `cohort` or `referenced_ids` names."""
    properties, rules = _read_condition_set(study)
    # The flags keep their ids, so that choosing a set does not change the default cohort.
    renamed = {row.condition: f"{row.condition}_in_set" for row in builtins if row.is_flag}
    properties = {renamed.get(condition, condition): values for condition, values in properties.items()}
    rules = [rule._replace(condition=renamed[rule.condition]) if rule.condition in renamed else rule for rule in rules]
    retained = {
        row.condition: row._replace(is_flag=row.is_flag or row.condition in study.cohort_conditions)
        for row in builtins
        if row.condition not in properties
        and (row.is_flag or row.condition in study.cohort_conditions or row.condition in referenced_ids)
    }
    conditions = [_build_condition(condition, values) for condition, values in properties.items()]
    name_counts = Counter(get_name_key(row.name) for row in [*conditions, *retained.values()])
    conditions = [
        row._replace(name=f"{row.name} ({row.condition})") if name_counts[get_name_key(row.name)] > 1 else row
        for row in conditions
    ]
    return [*conditions, *retained.values()], rules + [rule for rule in builtin_rules if rule.condition in retained]


def _read_condition_set(study: Study) -> tuple[Properties, list[Rule]]:
    definitions: Properties = {}
    if path := study.condition_set_definitions:
        with prefix_errors(path):
            definitions = _parse_definitions(
                read_list_file(study.study_folder / Path(path).expanduser(), "icd10", allow_definitions=True)
            )
    if study.condition_set == ICD10_CATEGORIES:
        properties, rules = build_icd10_categories(study.exclude_chapters)
    else:
        properties, rules = _read_files(study, str(study.condition_set))
    if path and not properties.keys() & definitions.keys():
        raise CodelistError(f"Code list {path}: it defines none of the conditions in `condition_set`.")
    if study.phecode_level and not any(condition.startswith("phecode_") for condition in properties):
        raise CodelistError("Setting `phecode_level`: `condition_set` is not a phecode map.")
    return {condition: values | definitions.get(condition, {}) for condition, values in properties.items()}, rules


def _read_files(study: Study, origin: str) -> tuple[Properties, list[Rule]]:
    """Read a map, or a directory of lists and definition files."""
    root = study.study_folder / Path(origin).expanduser()
    if not root.exists():
        raise CodelistError(f"Setting `condition_set`: expected `{ICD10_CATEGORIES}` or a path; {root} does not exist.")
    paths = {(origin / path.relative_to(root)).as_posix(): path for path in sorted(_find_list_files(root))}
    file_conditions = _read_dictionary(paths, origin)
    properties: Properties = {}
    definitions: Properties = {}
    rules: list[Rule] = []
    for label, path in paths.items():
        with prefix_errors(label):
            list_file = read_list_file(path, study.condition_set_code_system, allow_definitions=True)
            if "code" not in list_file.roles:
                _update_properties(definitions, _parse_definitions(list_file))
                continue
            for name in file_conditions.get(path.name, []) if file_conditions else [None]:
                file_properties, file_rules = _parse_set_file(study, list_file, path, name)
                _update_properties(properties, file_properties)
                rules += file_rules
    if not rules:
        raise CodelistError(
            f"Code list {origin}: no codes found; expected .csv, .tsv or .txt files with a code column."
        )
    return {condition: values | definitions.get(condition, {}) for condition, values in properties.items()}, rules


def _read_dictionary(paths: dict[str, Path], origin: str) -> dict[str, list[str]]:
    """Remove CALIBER's dictionary.csv from `paths`, and return the conditions of each file that it names."""
    label = Path(origin, "dictionary.csv").as_posix()
    if label not in paths:
        return {}
    file_conditions: dict[str, list[str]] = {}
    with prefix_errors(label):
        _, rows = read_csv(paths.pop(label), lambda cells: "phenotype" in map(str.lower, cells))
        for _, (name, *cells) in rows:
            for file_name in filter(_LIST_FILE_NAME.fullmatch, cells):
                file_conditions.setdefault(file_name, []).append(name)
        if missing := sorted(file_conditions.keys() - {path.name for path in paths.values()}):
            raise ValueError(f"it names {missing[0]}, which is not in the directory.")
    return file_conditions


def _update_properties(properties: Properties, updates: Properties) -> None:
    for condition, values in updates.items():
        properties.setdefault(condition, {}).update(values)


def _find_list_files(root: Path) -> Iterator[Path]:
    if root.is_file():
        yield root
    for directory, subdirectories, names in root.walk():
        subdirectories[:] = [name for name in subdirectories if not name.startswith(".")]
        yield from (directory / name for name in names if _LIST_FILE_NAME.fullmatch(name))


def _parse_set_file(study: Study, list_file: ListFile, path: Path, name: str | None) -> tuple[Properties, list[Rule]]:
    """`name` is the file's condition if a dictionary gives it; otherwise a column or the file's name does."""
    origin, roles = str(study.condition_set), list_file.roles
    has_system = list_file.heading_system or "code_system" in roles
    system = None if has_system else study.condition_set_code_system
    if "phecode" in roles:
        rules, phecodes = parse_phecode_map(list_file, system, study.phecode_level, origin)
        properties = _collect_properties([row for row in list_file.rows if row[1]["phecode"]])
        return {key: properties.get(key, {}) | {"code": phecode} for key, phecode in phecodes.items()}, rules
    rows = select_system_rows(list_file, system)
    if name or roles.isdisjoint(CONDITION_ROLES):
        name = name or _LIST_FILE_NAME.sub(r"\1", path.name)
        rows = [(line, row | {"condition": name, "phenotype": ""}) for line, row in rows]
    properties = _collect_properties(rows)
    return properties, parse_rules([(line, row | {"condition": _get_id(row)}) for line, row in rows], origin)


def _parse_definitions(list_file: ListFile) -> Properties:
    rows = [(line, {"name": row.get("label", "")} | row) for line, row in list_file.rows]
    return _collect_properties(rows, is_list=False)


def _get_id(row: dict[str, str]) -> str:
    role = next(role for role in _ID_ROLES if role in row)
    return row[role] and (get_phecode_id if role == "phecode" else normalize_condition_id)(row[role])


def _collect_properties(rows: list[Row], is_list: bool = True) -> Properties:
    roles = [role for role in rows[0][1] if role not in ("code", "label") or not is_list] if rows else []
    values: dict[str, defaultdict[str, set[str]]] = {}
    for cells in {tuple(map(row.__getitem__, roles)) for _, row in rows}:
        row = dict(zip(roles, cells, strict=True))
        if (sex := row.get("sex", "").lower()) not in _SEXES:
            raise ValueError(f"`sex` must be male, female or both, not `{sex[:40]}`.")
        if condition := _get_id(row):
            for role, value in (row | {"sex": _SEXES[sex]}).items():
                values.setdefault(condition, defaultdict(set))[role] |= {value} - {""}
    # In a list of codes, these columns can describe the codes instead of the conditions.
    ignored = {
        role
        for role in ("name", "category")
        if is_list
        and "phecode" not in roles
        and (len(values) == 1 or any(len(by_role[role]) > 1 for by_role in values.values()))
    }
    return {
        condition: {
            field: min(by_role[role])
            for role, field in _PROPERTY_ROLES.items()
            if by_role[role] and role not in ignored and (field != "sex" or len(by_role[role]) == 1)
        }
        for condition, by_role in values.items()
    }


def _build_condition(condition: str, values: dict[str, str]) -> Condition:
    code, group = values.get("code", ""), values.get("body_system")
    name = values.get("name") or code
    name = name.replace("_", " ").capitalize() if name == condition else name
    short_name = name if name == code else f"{code} {name}".strip()
    if len(short_name) > MAX_SHORT_NAME_LENGTH:
        short_name = short_name[: MAX_SHORT_NAME_LENGTH - 1].rstrip() + "…"
    return Condition(
        condition,
        name,
        short_name,
        body_system=group and group[0].upper() + group[1:],
        is_mental=bool(group and group.lower().startswith("mental")),
        sex=sex if (sex := values.get("sex")) != "both" else None,
        is_from_set=True,
    )
