"""Parses the codes in a list. The macro `clean_codes` normalizes the codes in records to the same form."""

import re

from mltc.config.code_systems import CLASSIFICATIONS, HIERARCHICAL_SYSTEMS, INTEGER_SYSTEMS

_READ_CODE = re.compile(r"(?=.{1,5}$|.{5}[0-9][0-9A-Za-z]$)[A-Za-z0-9]+\.*(?:(?<=.{5})..)?")
_WHO_CODE = re.compile(r"([A-Z][0-9]{2})\.?([0-9X]{0,3}[0-9])?[X-]{0,2}(?:(?<!\.)[AD])?")
_CM_CODE = re.compile(r"([A-Z][0-9][0-9AB]|QA[0-9])\.?([0-9A-HXYZ]{0,3}[0-9A-Z])?-?")
_ICD9_CODE = re.compile(r"([0-9V][0-9]{2}|E[0-9]{3}|[0-9]{1,2}(?=\.))\.?([0-9]{1,2})?[X-]{0,2}")
_CATEGORY_RANGE = re.compile(r"([A-Z]?)([0-9]{2,3})[-–]\1([0-9]{2,3})")
_SPREADSHEET_VALUE = re.compile(
    r"\d+[.,]\d+(E[+-]?\d+)?|\d+E[+-]\d+|\d{1,3}(,\d{3})+|\d+[-/]\w+([-/]\d+.*)?|[A-Z]{3}-\d+", re.IGNORECASE
)
_SYSTEM_NAMES = {
    "read2": "a Read v2",
    "ctv3": "a CTV3",
    "icd10": "an ICD-10",
    "icd10cm": "an ICD-10-CM",
    "icd9": "an ICD-9",
    "opcs4": "an OPCS-4",
    "snomed": "a SNOMED CT",
}


def parse_codes(cell: str, system: str) -> tuple[list[str], bool]:
    """Return the codes in `cell` and whether it marks them as stems. Raise ValueError for an invalid code."""
    # Publishers guard codes against spreadsheet conversion with 'code, ="code" or code#.
    text = re.sub(r"""^'|^="(.+)"$|(?<=.)#$""", r"\1", cell)
    if system == "read2" or (system == "ctv3" and not text.startswith(".")):
        return [_parse_read_code(text.rstrip("%*"), system)], text.endswith(("%", "*"))
    if system in CLASSIFICATIONS:
        return _parse_classification_codes(text.removesuffix("%"), system), text.endswith("%")
    # A float holds 15 digits exactly.
    if system in INTEGER_SYSTEMS and re.fullmatch(r"[0-9]{1,15}\.0", text):
        return [text.removesuffix(".0")], False
    if system == "snomed" and not re.fullmatch("[0-9]+", text):
        raise _build_code_error(text, system)
    # A spreadsheet keeps 15 significant digits and writes zeros for the rest.
    is_rounded = system == "snomed" and len(text) > 15 and not text[15:].strip("0") and not has_check_digit(text)
    if is_rounded or re.fullmatch(r"[\d.,]+E[+-]\d+|\d{16,}\.0", text, re.IGNORECASE):
        raise _build_conversion_error(text)
    is_stem = system in HIERARCHICAL_SYSTEMS and text.endswith("%")
    return [text[:-1] if is_stem else text], is_stem


def has_check_digit(digits: str) -> bool:
    """Verify Verhoeff's check digit: a product in the dihedral group of order 10."""
    product = 0
    for position, digit in enumerate(map(int, reversed(digits))):
        for _ in range(position % 8):
            digit = (1, 5, 7, 6, 2, 8, 3, 0, 9, 4)[digit]
        rotation = (product + digit if product < 5 else product - digit) % 5
        product = rotation + 5 * ((product < 5) != (digit < 5))
    return product == 0


def _parse_read_code(text: str, system: str) -> str:
    # Seven digits survive conversion to a float, unless they could be a code like 212E4 multiplied out.
    code = text[:7] if re.fullmatch(r"[0-9]{7}(?<!0000)\.0", text) else text
    if not _READ_CODE.fullmatch(code):
        raise _build_code_error(text, system)
    if system == "read2" and code[0] in "XY":
        raise ValueError(f"`{text}` is a CTV3 code. Import the list with `code_system: ctv3`.")
    if re.match("EU[0-9]", code):
        raise ValueError(f"`{text}` was converted to upper case, but Read codes are case-sensitive.")
    return code if len(code) == 7 and system == "read2" else code[:5].rstrip(".")


def _parse_classification_codes(text: str, system: str) -> list[str]:
    code = re.sub(r"[\s†‡*+]", "", text.upper())
    if span := _CATEGORY_RANGE.fullmatch(code):
        letter, first, last = span.groups()
        if len(letter + first) == len(letter + last) == 3 and first <= last:
            categories = [f"{letter}{number:0{len(first)}}" for number in range(int(first), int(last) + 1)]
            return [parsed for category in categories for parsed in _parse_classification_codes(category, system)]
    for pattern in {"icd9": [_ICD9_CODE], "icd10cm": [_CM_CODE]}.get(system, [_WHO_CODE, _CM_CODE]):
        if match := pattern.fullmatch(code):
            return [match[1].zfill(3) + (match[2] or "")]
    raise _build_code_error(text, system)


def _build_code_error(text: str, system: str) -> ValueError:
    if _SPREADSHEET_VALUE.fullmatch(text):
        return _build_conversion_error(text)
    return ValueError(f"`{text[:40]}` is not {_SYSTEM_NAMES[system]} code.")


def _build_conversion_error(text: str) -> ValueError:
    return ValueError(
        f"`{text}` looks like a code that a spreadsheet converted to a number or date. "
        "Restore it from the original list, and import the column as text."
    )
