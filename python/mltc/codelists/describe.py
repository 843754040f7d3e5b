"""Formats conditions, rules, matches and comparisons for `mltc codes`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice

from rich.table import Table
from rich.text import Text

from mltc.codelists.builtin import BUILT_IN, Condition, Rule
from mltc.codelists.compare import compare_rules
from mltc.codelists.importer import has_term_code
from mltc.codelists.matching import select_clean_codes, select_deciding_rules
from mltc.codelists.rule_resolution import Codelists
from mltc.config.code_systems import HIERARCHICAL_SYSTEMS

type Output = Iterator[str | Table]

_CODE_FORMATS = {
    "read2": "A Read v2 code is up to five letters and digits, padded with dots, then an optional term code.",
    "icd10": "An ICD-10 code is a letter and two digits, then an optional dot and up to four characters.",
}


def describe_conditions(codelists: Codelists) -> Output:
    counts = Counter(rule[:2] for rule in codelists.rules)
    systems = sorted({system for _, system in counts})
    origins = defaultdict(set)
    for rule in codelists.rules:
        origins[rule.condition].add(rule.origin)
    rows = (
        [
            row.condition,
            *(str(counts[row.condition, system]) for system in systems),
            row.body_system or "flag",
            _format_window(row),
            ", ".join(sorted(origins[row.condition])),
        ]
        for row in codelists.conditions
        if row.is_studied or row.is_flag or row.defines_cohort
    )
    yield _build_table(rows, ["condition", *systems, "group", "recurs in", "from"])
    yield from _describe_caveats(codelists.rules)


def describe_rules(condition: Condition, rules: list[Rule]) -> Output:
    yield f"{condition.name} ({condition.condition})"
    if window := _format_window(condition):
        yield f"A record counts when another follows in {window}, or when its code is marked chronic."
    yield ""
    rows = ([rule.code_system, rule.code, _format_effect(rule), rule.origin, rule.label or ""] for rule in rules)
    yield _build_table(rows, ["system", "code", "rule", "from", "label"]) if rules else "It has no codes."
    yield from _describe_caveats(rules)


def explain_code(code: str, systems: Sequence[str], codelists: Codelists) -> Output:
    codes = [(system, code) for system in systems]
    decisions = select_deciding_rules(codelists.rules, codes, codelists.conditions).to_pylist()
    rules = {rule[:4]: rule for rule in codelists.rules}
    windows = {row.condition: _format_window(row) for row in codelists.conditions}
    readings = [row for row in select_clean_codes(codes).to_pylist() if row["clean_code"]]
    if len(systems) > 1:
        # Any text is a valid code in a system without a fixed format.
        matched_systems = {decision["code_system"] for decision in decisions}
        readings = [row for row in readings if row["code_system"] in {*matched_systems, "read2", "icd10", "icd9"}]
    if not readings:
        yield " ".join(
            [f"{code!r} is a placeholder, not a code, or in no list.", *filter(None, map(_CODE_FORMATS.get, systems))]
        )
    for row in readings:
        system, clean_code = row["code_system"], row["clean_code"]
        yield f"{code!r} as {system} is read as {clean_code}{row['term_code']}"
        spellings = {(system, clean_code), (system, clean_code + row["term_code"])}
        matches = [match for match in decisions if (match["code_system"], match["clean_code"]) in spellings]
        for match in matches:
            rule = rules.get((match["condition"], system, match["rule_code"], match["rule_kind"]))
            yield f"  {_explain_match(rule, windows[rule.condition])}" if rule else f"  names {match['condition']}"
        if not matches:
            yield from (f"  {line}" for line in islice(_explain_non_match(system, clean_code, codelists.rules), 6))


def describe_comparison(names: Sequence[str], first: list[Rule], second: list[Rule]) -> Output:
    rows = compare_rules(first, second)
    for (condition, system), group in groupby(rows, key=lambda row: row[:2]):
        codes = list(group)
        only_first = [["  <", row.code, row.label or ""] for row in codes if not row.in_second]
        only_second = [["  >", row.code, row.label or ""] for row in codes if not row.in_first]
        yield (
            f"{condition}, {system}: {sum(row.in_first and row.in_second for row in codes)} in both, "
            f"{len(only_first)} only in {names[0]}, {len(only_second)} only in {names[1]}"
        )
        if only_first or only_second:
            yield _build_table(only_first + only_second)
    compared = {row[:2] for row in rows}
    for name, rules in zip(names, (first, second), strict=True):
        if uncompared := sorted({rule[:2] for rule in rules if rule.origin != BUILT_IN} - compared):
            yield f"Only {name} has: " + "; ".join(map(", ".join, uncompared))
    if any(row.code.endswith("%") and row.in_first != row.in_second for row in rows):
        yield "\nA code ending in % stands for the codes under that stem that have no rule of their own."


def _explain_match(rule: Rule, window: str) -> str:
    reason = f"by the {rule.kind} rule {rule.code} ({'; '.join(filter(None, [rule.label, rule.origin]))})"
    if rule.is_excluded:
        return f"is excluded from {rule.condition} {reason}"
    recurrence = ", and needs no second record" if rule.is_chronic else f", if another record follows in {window}"
    return f"matches {rule.condition} {reason}{recurrence if window else ''}"


def _explain_non_match(system: str, clean_code: str, rules: list[Rule]) -> Iterator[str]:
    if system == "condition":
        yield "is not the id, name or short name of a condition"
        return
    included = [rule for rule in rules if rule.code_system == system and not rule.is_excluded]
    yield "matches nothing: no rule covers it" if included else f"matches nothing: there is no {system} list"
    code = clean_code.rstrip(".")
    for rule in included if system in HIERARCHICAL_SYSTEMS else []:
        prefix = code[: len(rule.code)] if rule.kind == "stem" else code
        if has_term_code(rule) and rule.code.startswith(clean_code):
            yield f"{rule.condition} has only its synonym {rule.code}, which needs that term code"
        elif prefix.lower() == rule.code.lower():
            yield f"{rule.condition} has {rule.code}, but {system} codes are case-sensitive"
        elif code.startswith(rule.code):
            yield f"{rule.condition} has its parent {rule.code}, but as an exact code, not a stem"
        elif rule.code.startswith(code):
            yield f"{rule.condition} has its child {rule.code}"


def _describe_caveats(rules: list[Rule]) -> Iterator[str]:
    if count := sum(has_term_code(rule) for rule in rules if rule.origin != BUILT_IN):
        yield f"\nRead synonyms listed without their preferred term: {count}."
        yield "Each matches only records that carry its term code, as the code alone may mean something else."
    if any(rule.origin == BUILT_IN for rule in rules):
        yield "\nThe built-in lists are model-labelled and have had no clinical review."


def _format_effect(rule: Rule) -> str:
    return rule.kind + ", excluded" * rule.is_excluded + ", chronic" * rule.is_chronic


def _format_window(condition: Condition) -> str:
    minimum, maximum = condition.recurrence_min_days, condition.recurrence_max_days
    return "" if minimum is None else f"{minimum} to {maximum} days"


def _build_table(rows: Iterable[list[str]], header: Sequence[str] = ()) -> Table:
    table = Table(*header, box=None, pad_edge=False, show_header=bool(header))
    for row in rows:
        table.add_row(*map(Text, row))
    return table
