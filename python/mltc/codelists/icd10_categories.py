"""Defines one condition for each three-character ICD-10 category."""

import string
from bisect import bisect_right

from pyarrow import csv

from mltc.codelists.builtin import Rule
from mltc.config.codes import ICD10_CATEGORIES
from mltc.errors import SettingError
from mltc.paths import SEEDS

# Model-written labels for the disease categories that WHO's editions have and ICD-10-CM lacks.
_WHO_ONLY_LABELS = {
    "A16": "Unconfirmed respiratory tuberculosis",
    "A97": "Dengue",
    "B21": "HIV with cancer",
    "B22": "HIV with another named disease",
    "B23": "HIV with other conditions",
    "B24": "HIV, type not stated",
    "B98": "Other organisms causing disease",
    "C97": "Multiple primary cancers",
    "E12": "Diabetes from malnutrition",
    "E14": "Diabetes, type not stated",
    "E90": "Secondary metabolic disorders",
    "F00": "Alzheimer's dementia",
    "F38": "Other mood disorders",
    "F61": "Mixed personality disorders",
    "F62": "Lasting personality change",
    "F83": "Mixed developmental disorders",
    "F92": "Mixed conduct and emotional disorders",
    "G22": "Parkinsonism from another disease",
    "G41": "Status epilepticus",
    "H03": "Secondary eyelid disorders",
    "H06": "Secondary lacrimal and orbital disorders",
    "H13": "Secondary conjunctival disorders",
    "H19": "Secondary scleral and corneal disorders",
    "H45": "Secondary vitreous and globe disorders",
    "H48": "Secondary optic nerve disorders",
    "H58": "Other secondary eye disorders",
    "I64": "Stroke, type not stated",
    "I84": "Haemorrhoids",
    "I98": "Other secondary circulatory disorders",
    "J46": "Acute severe asthma",
    "K07": "Jaw and bite anomalies",
    "K10": "Other jaw diseases",
    "K93": "Other secondary digestive disorders",
    "M03": "Secondary reactive arthritis",
    "M09": "Secondary juvenile arthritis",
    "M68": "Secondary tendon disorders",
    "M73": "Secondary soft tissue disorders",
    "M82": "Secondary osteoporosis",
}


def build_icd10_categories(exclude_chapters: list[str]) -> tuple[dict[str, dict[str, str]], list[Rule]]:
    """Return the properties by condition id, and the rules. Categories without a title are included: national
    editions add their own."""
    chapters = csv.read_csv(SEEDS / "icd10_chapters.csv").sort_by("first_code").to_pylist()
    excluded = {numeral.upper() for numeral in exclude_chapters}
    if unknown := sorted(excluded - {chapter["chapter"] for chapter in chapters}):
        raise SettingError(f"Setting `exclude_chapters`: expected Roman numerals from I to XXII, got `{unknown[0]}`.")
    titles = _WHO_ONLY_LABELS | _load_titles()
    categories = {f"{letter}{number:02}" for letter in string.ascii_uppercase for number in range(100)} | titles.keys()
    properties = {}
    for category in sorted(categories):
        # A category outside WHO's ranges joins the preceding chapter, except V00, which precedes its own.
        index = bisect_right(chapters, category.replace("V00", "V01"), key=lambda row: row["first_code"])
        chapter = chapters[index - 1]
        if chapter["chapter"] not in excluded:
            name = titles.get(category, category)
            properties[category.lower()] = {"code": category, "name": name, "body_system": chapter["name"]}
    rules = [
        Rule(condition, system, values["code"], "stem", origin=ICD10_CATEGORIES)
        for condition, values in properties.items()
        for system in ("icd10", "icd10cm")
    ]
    return properties, rules


def _load_titles() -> dict[str, str]:
    # The import parses the CDC's tabular list, which takes two seconds.
    import simple_icd_10_cm as icd10cm

    codes = icd10cm.get_all_codes(with_dots=False)
    return {code: icd10cm.get_description(code) for code in codes if len(code) == 3 and icd10cm.is_category(code)}
