"""Code system names. Code lists, settings and records are all normalized with these patterns."""

import re
from difflib import get_close_matches

# Each pattern matches a lower-case name without its punctuation and the word `code`.
SYSTEM_SPELLINGS = {
    "read2": r"read(v|version)?2?(5byte)?|(v2|5byte)read|rcv2|readoxmis",
    "ctv3": r"(read)?ctv3(id)?|read(v|version)?3",
    "icd10": r"icd10(who)?|10",
    "icd10cm": r"icd10cm",
    "icd9": r"icd9(cm|who)?|9",
    "snomed": r"(snomed(ct)?|sct)(concept)?(id)?",
    "opcs4": r"opcs4?",
    # Listed so that they are not reported as misspellings.
    **{name: name for name in ("icd8", "icd11", "icd10am", "icd10ca", "icd10gm", "icd10pcs", "icd9proc", "icdo3")},
}
# A code of these systems covers its children by default.
CLASSIFICATIONS = ("icd10", "icd10cm", "icd9", "opcs4")
# A code of these systems can be marked as a stem.
HIERARCHICAL_SYSTEMS = (*CLASSIFICATIONS, "read2", "ctv3", "atc", "bnf")
# A code of these systems is an integer, which pandas writes as `123.0` if its column has a blank.
INTEGER_SYSTEMS = ("snomed", "dmd", "medcode", "medcodeid", "prodcode", "prodcodeid")


def find_code_system(name: str) -> str | None:
    """Return the known system that `name` spells: `Read codes v2` and `ReadCode` both give `read2`."""
    key = _get_system_key(name)
    return next((system for system, pattern in SYSTEM_SPELLINGS.items() if re.fullmatch(pattern, key)), None)


def normalize_code_system(name: str) -> str:
    """Accept any name except a misspelling of a known system, whose codes would match no record."""
    if system := find_code_system(name):
        return system
    key = _get_system_key(name)
    if nearest := get_close_matches(key, ("read2", "ctv3", "icd10", "snomed"), n=1, cutoff=0.75):
        raise ValueError(f"unknown code system `{name}`. Did you mean `{nearest[0]}`?")
    if key in ("", "condition"):
        raise ValueError(f"`{name}` is not a code system.")
    return re.sub("[^a-z0-9]", "", name.lower().removesuffix(" codes"))


def _get_system_key(name: str) -> str:
    return re.sub(r"[\W_]|codes?", "", name.lower())
