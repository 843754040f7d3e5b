"""Combines the built-in lists, the condition set and the user's lists into one study's conditions and rules."""

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from mltc.codelists.builtin import Condition, Rule, build_table, load_builtin_conditions, load_builtin_rules
from mltc.codelists.condition_sets import apply_condition_set
from mltc.codelists.conditions import select_conditions
from mltc.codelists.importer import has_term_code, read_codelist
from mltc.config import Study
from mltc.errors import CodelistError

type RuleKey = tuple[str, str, str, str]


class Codelists(NamedTuple):
    conditions: list[Condition]
    """Sorted by id."""

    rules: list[Rule]
    """Sorted, and unique by condition, code system, code and kind."""

    def build_nested_table(self) -> pa.Table:
        """Return one row per condition, with its rules as a list of structs."""
        rules: dict[str, list[Rule]] = {row.condition: [] for row in self.conditions}
        for rule in self.rules:
            rules[rule.condition].append(rule)
        rules_type = pa.list_(pa.struct(build_table([], Rule).schema))
        return build_table(self.conditions, Condition).append_column("rules", pa.array(rules.values(), rules_type))


def resolve_codelists(study: Study) -> Codelists:
    user_rules = _read_user_lists(study)
    replaced = {rule[:2] for rule in user_rules if rule.is_replacement}
    origins = {rule.condition: rule.origin for rule in user_rules}
    base, base_rules = load_builtin_conditions(), load_builtin_rules()
    if study.method == "paper":
        # The paper counts every record, whatever the patient's sex.
        base = [row._replace(sex=None) for row in base]
    if study.condition_set:
        base, base_rules = apply_condition_set(study, base, base_rules, origins.keys() | study.conditions.keys())
    conditions = select_conditions(study, base, origins)
    selected_ids = {row.condition for row in conditions}
    rules = _merge_rules([rule for rule in base_rules if rule[:2] not in replaced]) | _merge_rules(user_rules)
    # CTV3 kept the codes of Read v2, so their rules apply unless a list replaces the condition's CTV3 codes.
    shared = [rule._replace(code_system="ctv3") for rule in rules.values() if _is_shared_with_ctv3(rule)]
    rules = {rule[:4]: rule for rule in shared if rule[:2] not in replaced} | rules
    selected_rules = [rules[key] for key in sorted(rules) if key[0] in selected_ids]
    if problems := list(_validate_exclusions(selected_rules)):
        raise CodelistError(*problems)
    return Codelists(conditions, selected_rules)


def _is_shared_with_ctv3(rule: Rule) -> bool:
    return rule.code_system == "read2" and not has_term_code(rule)


def _read_user_lists(study: Study) -> list[Rule]:
    rules: list[Rule] = []
    problems: list[str] = []
    for entry in study.codelists:
        try:
            rules += [
                rule._replace(is_replacement=not entry.extends) for rule in read_codelist(entry, study.study_folder)
            ]
        except CodelistError as error:
            problems += error.problems
    if problems:
        raise CodelistError(*problems)
    return rules


def _merge_rules(rules: list[Rule]) -> dict[RuleKey, Rule]:
    """Keep one rule per key, whatever the order of rows and lists."""
    merged: dict[RuleKey, Rule] = {}
    for rule in sorted(rules, key=lambda rule: (not rule.is_chronic, rule.origin, rule.label or "~")):
        first = merged.setdefault(rule[:4], rule)
        if first.is_excluded != rule.is_excluded:
            files = " and ".join(sorted({first.origin, rule.origin}))
            raise CodelistError(f"{files}: `{rule.code}` is both included in and excluded from {rule.condition}.")
    return merged


def _validate_exclusions(rules: list[Rule]) -> Iterator[str]:
    included = {rule[:2] for rule in rules if not rule.is_excluded}
    origins = {rule[:2]: rule.origin for rule in rules if rule[:2] not in included}
    for (condition, system), origin in origins.items():
        if system != "ctv3" or (condition, "read2") not in origins:
            yield (
                f"{origin} only excludes {system} codes from {condition}, which leaves none. "
                "To remove them from the built-in list, set `extends: true`."
            )
