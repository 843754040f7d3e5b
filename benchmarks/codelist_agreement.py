"""Compare the built-in code lists with published ones, per condition and code system.

The directory holds published_codes.csv (condition, code_system, code, term) and two dictionaries,
read2_terms.csv and icd10_terms.csv (code, term).
"""

import argparse
import csv
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from mltc.codelists import load_builtin_rules, match_codes

SYSTEMS = {"read2": "Read v2", "icd10": "ICD-10"}

Terms = dict[str, str]
ListKey = tuple[str, str]  # condition, code system

# No scope rule looks at whether the built-in lists match the code.
SYNONYM_MARK = "{term"
NOT_A_DIAGNOSIS_TERM = re.compile(r"resolved|suspected|^FH:|screening|at risk of|not present", re.IGNORECASE)
# Tests, prevention, procedures, administration, external causes and contact with services.
NOT_A_DIAGNOSIS_CODE = {"read2": re.compile(r"[3-9TUZ]"), "icd10": re.compile(r"[V-Z]")}
# What the lists known to be wider than the condition add to it, as a pattern for "CODE term in lower case".
WIDER_SCOPE = {
    "anaemia": r"^(?!.*anaemi).*(deficiency|\blow\b)",
    "chronic_constipation": r"acute",
    "chronic_diarrhoea": r"^Ayu0|^A0",
    "dysphagia": r"chok|aspirat|inhalation",
    "intellectual_disability": r"^(F8[0-3]|Eu8[0-3]|E2F)(?!.*learning disability)|specific learning",
    "mental_illness": (
        r"^(?!.*schizo)(.*(bipol|mani[ac])|(?!.*(?<!moderately )\bsev).*(depress|mood|affective|thymi))"
    ),
    "stroke": r"^G[46]5|transi?e?nt|\btia\b|amaurosis",
}


@dataclass(frozen=True)
class Agreement:
    """One condition in one code system. Each set holds codes."""

    condition: str
    code_system: str
    terms: Terms
    published: set[str]
    in_scope: set[str]
    matched: set[str]

    @property
    def raw_recall(self) -> float:
        return len(self.published & self.matched) / len(self.published)

    @property
    def recall(self) -> float:
        return len(self.in_scope & self.matched) / len(self.in_scope)

    @property
    def support(self) -> float:
        """The share of the codes we match that some published list has."""
        return len(self.published & self.matched) / len(self.matched)


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_dictionary(directory: Path, code_system: str) -> Terms:
    return {row["code"]: row["term"] for row in read_rows(directory / f"{code_system}_terms.csv")}


def index_subcategories(dictionary: Terms) -> dict[str, Terms]:
    """The four-character codes under each three-character one."""
    subcategories: dict[str, Terms] = defaultdict(dict)
    for code, term in dictionary.items():
        if len(code) == 4:
            subcategories[code[:3]][code] = term
    return dict(subcategories)


def is_out_of_scope(condition: str, code_system: str, code: str, term: str) -> bool:
    wider_scope = WIDER_SCOPE.get(condition)
    return bool(
        SYNONYM_MARK in term
        or NOT_A_DIAGNOSIS_TERM.search(term)
        or NOT_A_DIAGNOSIS_CODE[code_system].match(code)
        or (wider_scope and re.search(wider_scope, f"{code} {term.lower()}"))
    )


def measure_agreement(directory: Path) -> list[Agreement]:
    terms = {code_system: read_dictionary(directory, code_system) for code_system in SYSTEMS}
    # ICD-10 is compared at one depth, or a category would count beside its own children.
    subcategories = index_subcategories(terms["icd10"])
    terms["icd10"] = {
        code: term for code, term in terms["icd10"].items() if len(code) <= 4 and code not in subcategories
    }

    published: dict[ListKey, set[str]] = defaultdict(set)
    in_scope: dict[ListKey, set[str]] = defaultdict(set)
    for row in read_rows(directory / "published_codes.csv"):
        condition, code_system = key = row["condition"], row["code_system"]
        if code_system not in SYSTEMS:
            continue
        children = subcategories.get(row["code"]) if code_system == "icd10" else None
        for code, term in (children or {row["code"]: row["term"]}).items():
            terms[code_system].setdefault(code, term)
            published[key].add(code)
            if not is_out_of_scope(condition, code_system, code, term):
                in_scope[key].add(code)

    matched: dict[ListKey, set[str]] = defaultdict(set)
    codes = [(code_system, code) for code_system in SYSTEMS for code in terms[code_system]]
    for match in match_codes(load_builtin_rules(), codes).to_pylist():
        matched[match["condition"], match["code_system"]].add(match["code"])

    return [Agreement(*key, terms[key[1]], published[key], in_scope[key], matched[key]) for key in sorted(published)]


def print_table(agreements: list[Agreement]) -> None:
    """Print Markdown, with one row per condition and code system, then the means."""
    print("| Condition | System | Published | Raw recall | In scope | Recall | Support |\n|---|---|" + "--:|" * 5)
    for each in agreements:
        print(
            f"| {each.condition} | {SYSTEMS[each.code_system]} | {len(each.published)} | {each.raw_recall:.2f} "
            f"| {len(each.in_scope)} | {each.recall:.2f} | {each.support:.2f} |"
        )
    for system, name in SYSTEMS.items():
        raw_recall, recall, support = (
            mean(getattr(each, measure) for each in agreements if each.code_system == system)
            for measure in ("raw_recall", "recall", "support")
        )
        print(f"| Mean | {name} | | {raw_recall:.3f} | | {recall:.3f} | {support:.3f} |")


def print_disagreements(agreement: Agreement) -> None:
    for heading, codes in {
        "published only": agreement.in_scope - agreement.matched,
        "published only, out of scope": agreement.published - agreement.in_scope - agreement.matched,
        "built-in only": agreement.matched - agreement.published,
    }.items():
        for code in sorted(codes):
            print(agreement.code_system, heading, code, agreement.terms[code], sep="\t")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="the published lists and dictionaries")
    parser.add_argument("--condition", help="list this condition's disagreements instead of the table")
    args = parser.parse_args()
    agreements = measure_agreement(args.directory)
    if args.condition is None:
        print_table(agreements)
        return
    selected = [each for each in agreements if each.condition == args.condition]
    if not selected:
        parser.error(f"no published list for {args.condition}")
    for agreement in selected:
        print_disagreements(agreement)


if __name__ == "__main__":
    main()
