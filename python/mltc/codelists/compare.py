"""Finds the codes on which two sets of rules disagree."""

import string
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from mltc.codelists.builtin import Rule
from mltc.codelists.matching import match_codes
from mltc.config.code_systems import CLASSIFICATIONS

_READ_SYSTEMS = ("read2", "ctv3")
# The characters that can extend a code, and its maximum length.
_CODE_ALPHABETS = (
    dict.fromkeys(_READ_SYSTEMS, (string.digits + string.ascii_letters, 5))
    | dict.fromkeys(CLASSIFICATIONS, (string.digits, 7))
    | {"icd9": (string.digits, 5)}
)


class Comparison(NamedTuple):
    """`F25%` stands for the codes under the stem F25 that have no rule of their own."""

    condition: str
    code_system: str
    code: str
    in_first: bool
    in_second: bool
    label: str | None


def compare_rules(first: list[Rule], second: list[Rule]) -> list[Comparison]:
    """Return one row per code that either side matches, in the conditions and code systems that both have.

    No dictionary is needed: codes that fall under the same rules match alike, so one of each is probed.
    """
    shared = {rule[:2] for rule in first} & {rule[:2] for rule in second}
    groups: dict[tuple[str, str], list[Rule]] = defaultdict(list)
    for rule in first + second:
        if rule[:2] in shared:
            groups[rule.condition, rule.code_system].append(rule)
    probes = {
        (condition, system, code): (display_code, label)
        for (condition, system), rules in groups.items()
        for code, display_code, label in _generate_probe_codes(rules, system)
    }
    codes = [(system, code) for _, system, code in probes]
    in_first, in_second = (_select_matches(rules, codes) for rules in (first, second))
    rows = [
        Comparison(probe[0], probe[1], display_code, probe in in_first, probe in in_second, label)
        for probe, (display_code, label) in sorted(probes.items())
        if probe in in_first or probe in in_second
    ]
    # A stem that matches as its children do needs no row of its own.
    outcomes = {row[:5] for row in rows}
    return [row for row in rows if row._replace(code=f"{row.code.rstrip('.')}%")[:5] not in outcomes]


def _generate_probe_codes(rules: list[Rule], system: str) -> Iterator[tuple[str, str, str | None]]:
    characters, max_length = _CODE_ALPHABETS.get(system, ("", 0))
    prefixes = {rule.code[:length] for rule in rules for length in range(1, max_length + 1)}
    for rule in rules:
        code = rule.code.ljust(5, ".") if system in _READ_SYSTEMS else rule.code
        yield code, code, rule.label
        if rule.kind == "stem" and len(rule.code) < max_length:
            children = [rule.code + character for character in characters if rule.code + character not in prefixes]
            yield from ((child, f"{rule.code}%", rule.label) for child in children[:1])


def _select_matches(rules: list[Rule], codes: list[tuple[str, str]]) -> set[tuple[str, str, str]]:
    matches = match_codes(rules, codes).to_pylist()
    return {(row["condition"], row["code_system"], row["code"]) for row in matches}
