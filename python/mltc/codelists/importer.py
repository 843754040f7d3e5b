"""Converts the rows of a user's code list to rules."""

import re
from collections.abc import Generator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from mltc.codelists.builtin import Rule
from mltc.codelists.code_normalization import parse_codes
from mltc.codelists.conditions import find_builtin_id
from mltc.codelists.list_file import ListFile, Row, read_list_file
from mltc.config.code_systems import CLASSIFICATIONS, HIERARCHICAL_SYSTEMS, normalize_code_system
from mltc.config.codes import Codelist, normalize_condition_id
from mltc.errors import CodelistError, StudyError

_MAX_REPORTED_LINES = 10
_KINDS = ("stem", "exact")
_TRUE = ("true", "t", "yes", "y", "1", "1.0", "x")
_FALSE = ("false", "f", "no", "n", "0", "0.0", "")

_normalize_system = cache(normalize_code_system)


def read_codelist(entry: Codelist, directory: Path) -> list[Rule]:
    """Every row with a code becomes a rule, or raises CodelistError with its line number."""
    with prefix_errors(entry.path):
        list_file = read_list_file(directory / Path(entry.path).expanduser(), entry.code_system, entry.code_column)
        rows = _select_condition_rows(select_system_rows(list_file, entry.code_system), entry.condition)
        for line, row in rows:
            try:
                row["condition"] = row["condition"] and _resolve_condition(row["condition"])
            except ValueError as error:
                raise ValueError(f"line {line}: {error}") from None
        return parse_rules(rows, entry.path, entry.kind)


@contextmanager
def prefix_errors(path: str) -> Generator[None]:
    """Re-raise a parsing error as a CodelistError whose messages name `path`."""
    try:
        yield
    except (ValueError, StudyError) as error:
        problems = error.problems if isinstance(error, StudyError) else [str(error)]
        raise CodelistError(*(f"Code list {path}: {problem}" for problem in problems)) from None


def parse_rules(rows: list[Row], origin: str, default_kind: str | None = None) -> list[Rule]:
    # Another publisher's `kind` column can have an unrelated meaning.
    has_kinds = any(cells.get("kind", "").lower() in _KINDS for _, cells in rows)
    # Among seven-character Read codes, `7700000.0` cannot be a short code like 77E5 multiplied out.
    has_term_codes = 2 * sum(len(cells["code"]) == 7 for _, cells in rows) > len(rows)
    rules: list[Rule] = []
    problems: list[str] = []
    for line, cells in rows:
        if has_term_codes and re.fullmatch(r"[0-9]{7}\.0", cells["code"]):
            cells["code"] = cells["code"][:7]
        try:
            rules += _parse_row(cells, (has_kinds and cells["kind"].lower()) or default_kind, origin)
        except ValueError as error:
            problems.append(f"line {line}: {error}")
    if (omitted_count := len(problems) - _MAX_REPORTED_LINES) > 0:
        problems[_MAX_REPORTED_LINES:] = [f"{omitted_count:,} more lines are invalid."]
    if problems:
        raise CodelistError(*problems)
    return _normalize_term_codes(rules)


def has_term_code(rule: Rule) -> bool:
    """Whether the rule applies to one Read term, and so to no record that lacks its term code."""
    return rule.code_system == "read2" and len(rule.code) == 7


def select_system_rows(list_file: ListFile, system: str | None) -> list[Row]:
    """Return the rows of `system`, or all rows, each with a `code_system` cell."""
    rows, heading_system = list_file.rows, list_file.heading_system
    if not rows:
        raise ValueError("the file has no codes.")
    names = {cells.get("code_system", "") for _, cells in rows}
    if names == {""}:
        # ICD-10 lists serve for ICD-10-CM records, and Read v2 lists for CTV3 records.
        is_compatible = (heading_system, system) in (("icd10", "icd10cm"), ("read2", "ctv3"))
        if system and heading_system not in (system, None) and not is_compatible:
            raise ValueError(f"its heading says that the codes are {heading_system}, not {system}.")
        if not (system := system or heading_system):
            raise ValueError("the file does not state its code system. Set `code_system`.")
        if system == "read2" and not heading_system:
            _validate_read_shapes(rows)
    elif not system:
        return rows
    selected = {name for name in names if not name or _normalize_system(name) == system}
    if not selected:
        raise ValueError(f"the file has no {system} codes, only {', '.join(sorted(names)[:5])}.")
    return [
        (line, cells | {"code_system": cells.get("code_system") or system})
        for line, cells in rows
        if cells.get("code_system", "") in selected
    ]


def _validate_read_shapes(rows: list[Row]) -> None:
    """A few Read codes without their dots can have these shapes, but not a whole list."""
    for other_system, pattern in {"ICD-10": r"[A-Z]\d{2,3}", "a CPRD medcode": r"\d{1,6}"}.items():
        if len(rows) >= 8 and all(re.fullmatch(pattern, cells["code"]) for _, cells in rows):
            raise ValueError(f"every code looks like {other_system}. If they are Read v2, head them `read_code`.")


def _select_condition_rows(rows: list[Row], condition: str | None) -> list[Row]:
    """Given `condition`, filter a file of built-in conditions to it, and pool a file of other conditions under it."""
    names = {cells.get("condition", "") for _, cells in rows}
    if not condition:
        if names == {""}:
            raise ValueError("no `condition` column. Set `condition`, as in {path: ..., condition: ...}.")
        return rows
    condition = _resolve_condition(condition)
    others = {name for name in names - {""} if _resolve_condition(name) != condition}
    is_named = others != names - {""}
    if is_named and "" not in names and all(map(find_builtin_id, others)):
        rows = [row for row in rows if row[1]["condition"] not in others]
    elif others and (is_named or (find_builtin_id(condition) and any(map(find_builtin_id, others)))):
        raise ValueError(
            f"`condition` is {condition}, but the `condition` column names `{min(others)}`. "
            "Remove the setting to use that column, or rename the column to import every row."
        )
    return [(line, cells | {"condition": condition}) for line, cells in rows]


@cache
def _resolve_condition(name: str) -> str:
    if "\ufffd" in name:
        raise ValueError("a condition name is not UTF-8 text. Save the file as CSV UTF-8.")
    return find_builtin_id(name) or normalize_condition_id(name)


def _parse_row(cells: dict[str, str], kind: str | None, origin: str) -> list[Rule]:
    for role in ("condition", "code_system"):
        if not cells[role]:
            raise ValueError(f"`{role}` is blank.")
    if cells.get("is_included", "1").lower() not in (*_TRUE, "+", "(+)", "include", "included"):
        raise ValueError("its `include` column is not true. Remove the row, or that column.")
    system = _normalize_system(cells["code_system"])
    if system == "read2" and "oxmis" in cells["code_system"].lower():
        system = _classify_oxmis_code(cells["code"])
    codes, is_marked_stem = parse_codes(cells["code"], system)
    kind = "stem" if is_marked_stem else kind or ("stem" if system in CLASSIFICATIONS else "exact")
    if kind not in _KINDS:
        raise ValueError(f"`kind` must be `stem` or `exact`, not `{kind}`.")
    if kind == "stem" and system not in HIERARCHICAL_SYSTEMS:
        raise ValueError(f"{system} codes match exactly, so they cannot be stems.")
    flags = _parse_boolean(cells, "is_excluded"), _parse_boolean(cells, "is_chronic")
    return [Rule(cells["condition"], system, code, kind, *flags, cells.get("label") or None, origin) for code in codes]


def _classify_oxmis_code(code: str) -> str:
    """`Read/OXMIS` lists mix Read v2 codes with those of its predecessor."""
    with suppress(ValueError):
        parse_codes(code, "read2")
        return "read2"
    return "oxmis"


def _parse_boolean(cells: dict[str, str], role: str) -> bool:
    value = cells.get(role, "").lower()
    if role == "is_excluded" and value.startswith(("exclu", "inclu")):
        return value.startswith("exclu")
    if value not in _TRUE + _FALSE:
        raise ValueError(f"`{role}` must be true or false, not `{value}`.")
    return value in _TRUE


def _normalize_term_codes(rules: list[Rule]) -> list[Rule]:
    """A preferred term (00) stands for its code. A synonym keeps its term code: the code can mean something else."""
    included = {rule[:3] for rule in rules if rule.kind == "exact" and not rule.is_excluded}
    concept_rules, term_rules = [], []
    for rule in rules:
        if not has_term_code(rule):
            concept_rules.append(rule)
            continue
        concept = rule._replace(code=rule.code[:5].rstrip("."))
        # A list can include a code and exclude only its preferred term.
        if rule.code.endswith("00") and not (rule.is_excluded and concept[:3] in included):
            concept_rules.append(concept)
        else:
            term_rules.append((rule._replace(kind="exact"), concept._replace(kind="exact")))
    covered = {rule[:6] for rule in concept_rules} if term_rules else set()
    return concept_rules + [rule for rule, concept in term_rules if concept[:6] not in covered]
