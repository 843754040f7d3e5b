"""Converts a phecode 1.2 or phecodeX map to rules."""

import logging
import re
from functools import cache

from mltc.codelists.builtin import Rule
from mltc.codelists.code_normalization import parse_codes
from mltc.codelists.importer import select_system_rows
from mltc.codelists.list_file import ListFile
from mltc.config.code_systems import normalize_code_system

# Published maps hold a few mistyped codes. A larger share means that the code system is wrong.
_MAX_INVALID_SHARE = 0.001

logger = logging.getLogger(__name__)


def parse_phecode_map(
    list_file: ListFile, system: str | None, level: int | None, origin: str
) -> tuple[list[Rule], dict[str, str]]:
    """Return the rules, and the phecode of each condition id. A map lists every code that it includes, so a
    code is a stem only if the map has none of its children, such as the fifth characters used in the UK."""
    has_versions = "icd_version" in list_file.roles and "code_system" not in list_file.roles
    rows = list_file.rows if has_versions else select_system_rows(list_file, system)
    get_systems = cache(_parse_icd_version if has_versions else lambda name: (normalize_code_system(name),))
    parse = cache(parse_codes)
    entries: set[tuple[str, str, str]] = set()
    parents: set[tuple[str, str]] = set()
    errors: list[str] = []
    for line, cells in rows:
        # No record holds the range of a block heading.
        if "-" in cells["code"]:
            continue
        try:
            systems = get_systems(cells["icd_version" if has_versions else "code_system"])
            [code], _ = parse(cells["code"], systems[0])
            phecode = cells["phecode"] and normalize_phecode(cells["phecode"])
        except ValueError as error:
            errors.append(f"line {line}: {error}")
            continue
        for code_system in systems:
            parents.update((code_system, code[:length]) for length in range(3, len(code)))
            if phecode:
                entries.add((phecode, code_system, code))
    if len(errors) > _MAX_INVALID_SHARE * len(rows):
        raise ValueError(f"{errors[0]} {len(errors):,} of {len(rows):,} rows are invalid.")
    for error_message in errors:
        logger.warning("Code list %s: skipped %s", origin, error_message)
    if level:
        entries = _roll_up(entries, level)
    rules = [
        Rule(
            get_phecode_id(phecode),
            code_system,
            code,
            "exact" if (code_system, code) in parents else "stem",
            origin=origin,
        )
        for phecode, code_system, code in entries
    ]
    return rules, {get_phecode_id(phecode): phecode for phecode, _, _ in entries}


@cache
def normalize_phecode(text: str) -> str:
    """Restore a phecode that was saved as a number: `8.50` gives `008.5`."""
    match = re.fullmatch(r"([A-Z]{2}_)?([0-9]{1,4})(\.[0-9]+)?", text.upper())
    if not match:
        raise ValueError(f"`{text[:40]}` is not a phecode.")
    prefix, number, decimals = match.groups("")
    return prefix + number.zfill(3) + (decimals if prefix else decimals.rstrip("0").rstrip("."))


@cache
def get_phecode_id(text: str) -> str:
    """`250.2` gives `phecode_250_2`, and `EM_202.2` gives `phecode_em_202_2`."""
    return "phecode_" + normalize_phecode(text).lower().replace(".", "_")


def _parse_icd_version(text: str) -> tuple[str, ...]:
    """A map that gives only the version does not say which edition of ICD-10 it is for."""
    if not re.fullmatch(r"(9|10)(\.0+)?", text):
        raise ValueError(f"the ICD version must be 9 or 10, not `{text[:40]}`.")
    return ("icd9",) if text.startswith("9") else ("icd10cm", "icd10")


def _roll_up(entries: set[tuple[str, str, str]], level: int) -> set[tuple[str, str, str]]:
    """Truncate phecodes to `level`, and remove from each code the ancestors of its other phecodes."""
    truncated = {(_truncate_phecode(phecode, level), system, code) for phecode, system, code in entries}
    ancestors = {
        (ancestor, system, code)
        for phecode, system, code in truncated
        for ancestor_level in range(1, level)
        if (ancestor := _truncate_phecode(phecode, ancestor_level)) != phecode
    }
    return truncated - ancestors


def _truncate_phecode(phecode: str, level: int) -> str:
    number, _, decimals = phecode.partition(".")
    return f"{number}.{decimals[: level - 1]}".rstrip(".")
