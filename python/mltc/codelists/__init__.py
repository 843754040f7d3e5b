"""Conditions, and the rules that map codes to them."""

from mltc.codelists.builtin import Condition, Rule, load_builtin_conditions, load_builtin_rules
from mltc.codelists.matching import match_codes
from mltc.codelists.rule_resolution import resolve_codelists

__all__ = ["Condition", "Rule", "load_builtin_conditions", "load_builtin_rules", "match_codes", "resolve_codelists"]
