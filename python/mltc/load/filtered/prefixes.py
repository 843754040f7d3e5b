"""Widens a study's rules to prefixes that a database can test. Every code that a rule matches has such a prefix."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from mltc.codelists import Rule, match_codes, resolve_codelists
from mltc.config import Study
from mltc.load.filtered.exports import CodeForm, TableExport, get_code_form

MAX_PREFIX_LENGTH = 60


class Prefix(NamedTuple):
    """`text` has only ASCII letters, digits and full stops, whatever a user's list contains."""

    condition: str
    form: CodeForm
    text: str


def list_prefixes(study: Study, exports: Collection[TableExport]) -> list[Prefix]:
    """Omits a prefix that a shorter one covers. Exclusions are left for the study to apply."""
    prefixes = set(_generate_prefixes(study, exports))
    return sorted(
        prefix
        for prefix in prefixes
        if not any(prefix._replace(text=prefix.text[:end]) in prefixes for end in range(1, len(prefix.text)))
    )


def _generate_prefixes(study: Study, exports: Collection[TableExport]) -> Iterator[Prefix]:
    conditions, rules = resolve_codelists(study)
    systems = {export.code_system for export in exports if set(export.forms) - {"name"}}
    for rule in rules:
        if not rule.is_excluded and not systems.isdisjoint((rule.code_system, None)):
            yield from _convert_rule(rule)
    if not any("name" in export.forms for export in exports):
        return
    for row in conditions:
        yield from (Prefix(row.condition, "name", _normalize_text(name)) for name in row[:3])

    # A value that the study maps to a listed code must be exported under its own spelling.
    mapped_values = [
        (value, code)
        for mapping in study.tables.values()
        for column in ("code", "condition")
        for value, code in mapping.values.get(column, {}).items()
        if code
    ]
    if mapped_values:
        listed_systems = {"condition", *(rule.code_system for rule in rules)}
        codes = [(system, code) for system in listed_systems for _, code in mapped_values]
        for match in match_codes(rules, codes, conditions).to_pylist():
            values = [value for value, code in mapped_values if code == match["code"]]
            yield from (Prefix(match["condition"], "name", _normalize_text(value)) for value in values)


def _convert_rule(rule: Rule) -> Iterator[Prefix]:
    form, text = get_code_form(rule.code_system), rule.code
    if form == "whole":
        text = _normalize_text(text).removesuffix("." if rule.kind == "stem" else "") or "."
    elif form == "read2":
        text = re.sub("[^A-Za-z0-9]", ".", re.sub("^[^A-Za-z0-9]+", "", text))[:5]
        text = text.ljust(5, ".") if rule.kind == "exact" else text
    elif rule.code_system == "icd9":
        # An ICD-9 code that was stored as a number has lost its leading zeros.
        yield Prefix(rule.condition, form, text.removeprefix("0").removeprefix("0"))
    yield Prefix(rule.condition, form, text)


def _normalize_text(text: str) -> str:
    """The full stop marks the end, so that the prefix covers no longer text."""
    return (re.sub("[^A-Za-z0-9]", "", text).lower() + ".")[:MAX_PREFIX_LENGTH]
