"""List a condition's rules, explain why a code does or does not match, or compare two lists."""

import argparse
import csv
import io
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from mltc.errors import CodelistError

if TYPE_CHECKING:
    from mltc.codelists.builtin import Rule
    from mltc.codelists.rule_resolution import Codelists


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(action=_list_codes, condition=None, csv=False, study=None, set=[])
    actions = parser.add_subparsers(title="actions", metavar="ACTION")

    listing = actions.add_parser("list", help="show the conditions, or one condition's rules (the default)")
    listing.add_argument("condition", nargs="?", help="a condition's id")
    listing.add_argument("--csv", action="store_true", help="print the rules as a list to edit and bring back")
    listing.set_defaults(action=_list_codes)

    explain = actions.add_parser("explain", help="say what codes match, and why")
    explain.add_argument("codes", nargs="+", metavar="CODE", help="spelt as in the records")
    explain.add_argument("--code-system", help="left out, each system that has a list is tried")
    explain.set_defaults(action=_explain_codes)

    compare = actions.add_parser("compare", help="show the codes that only one of two lists matches")
    compare.add_argument("first", metavar="FILE", help="a code list")
    compare.add_argument("second", metavar="OTHER", nargs="?", help="left out, the rules in force")
    compare.add_argument("--condition", help="for a file that does not say")
    compare.add_argument("--code-system", help="for a file that does not say")
    compare.add_argument("--code-column", help="the heading or number of the column of codes")
    compare.set_defaults(action=_compare_codes)

    # Suppressed defaults let these options come before or after the action.
    for command in (parser, listing, explain, compare):
        command.add_argument("--study", type=Path, default=argparse.SUPPRESS, help="use this study file's lists")
        command.add_argument(
            "--set", action="append", default=argparse.SUPPRESS, metavar="KEY=VALUE", help="change a setting"
        )


def run(args: argparse.Namespace) -> None:
    from mltc.codelists import resolve_codelists
    from mltc.config.loader import load_study

    args.action(args, resolve_codelists(load_study(args.study, args.set)))


def _list_codes(args: argparse.Namespace, codelists: Codelists) -> None:
    from mltc.codelists.conditions import find_builtin_id, suggest_condition
    from mltc.codelists.describe import describe_conditions, describe_rules

    known = {row.condition: row for row in codelists.conditions}
    rules, condition = codelists.rules, args.condition and args.condition.lower()
    if condition:
        if (condition := condition if condition in known else find_builtin_id(condition) or condition) not in known:
            raise CodelistError(f"The study has no condition `{args.condition}`.{suggest_condition(condition, known)}")
        rules = [rule for rule in rules if rule.condition == condition]
    if args.csv:
        _print_csv(rules)
    else:
        _print_output(describe_rules(known[condition], rules) if condition else describe_conditions(codelists))


def _explain_codes(args: argparse.Namespace, codelists: Codelists) -> None:
    from mltc.codelists.describe import explain_code
    from mltc.config.code_systems import find_code_system

    systems = sorted({rule.code_system for rule in codelists.rules})
    if args.code_system:
        systems = [find_code_system(args.code_system) or args.code_system.lower()]
    for code in args.codes:
        _print_output(explain_code(code, systems, codelists))


def _compare_codes(args: argparse.Namespace, codelists: Codelists) -> None:
    from mltc.codelists.describe import describe_comparison
    from mltc.codelists.importer import read_codelist
    from mltc.config.loader import validate_study

    column = int(args.code_column) if (args.code_column or "").isdecimal() else args.code_column
    options = {"condition": args.condition, "code_system": args.code_system, "code_column": column}
    paths = [args.first] if args.second is None else [args.first, args.second]
    entries = validate_study({"codelists": [options | {"path": path} for path in paths]}).codelists
    first, second, *_ = *(read_codelist(entry, Path()) for entry in entries), codelists.rules
    second_name = args.second or ("the study" if args.study or args.set else "the built-in lists")
    _print_output(describe_comparison([args.first, second_name], first, second))


def _print_output(output: Iterable[object]) -> None:
    from rich.console import Console

    # One row stays on one line, for `grep`.
    console = Console(width=1_000, color_system=None, markup=False, emoji=False, highlight=False)
    with console.capture() as capture:
        for item in output:
            console.print(item)
    print(*map(str.rstrip, capture.get().splitlines()), sep="\n")


def _print_csv(rules: list[Rule]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["condition", "code_system", "code", "kind", "is_excluded", "is_chronic", "label"])
    for rule in rules:
        # A user's label must not become a formula when the file is opened in a spreadsheet.
        label = (rule.label or "").lstrip("=+-@ ")
        writer.writerow([*rule[:4], str(rule.is_excluded).lower(), str(rule.is_chronic).lower(), label])
