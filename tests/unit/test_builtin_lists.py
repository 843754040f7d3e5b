"""The built-in code lists: their shape, codes on each side of every judgement, and published lists."""

import csv
import runpy
from collections import Counter
from itertools import pairwise
from pathlib import Path
from statistics import mean

import pytest

from mltc.codelists import load_builtin_rules, match_codes
from mltc.codelists.code_normalization import has_check_digit, parse_codes

ROOT = Path(__file__).parents[2]
REFERENCE = ROOT.parent / "shared" / "reference" / "codelists"
requires_reference = pytest.mark.skipif(not REFERENCE.is_dir(), reason="the published lists are absent")


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


RULES = read_csv(ROOT / "seeds" / "builtin_code_rules.csv")
CONDITIONS = read_csv(ROOT / "seeds" / "builtin_conditions.csv")
CHAPTERS = read_csv(ROOT / "seeds" / "icd10_chapters.csv")
RECURRING = {row["condition"] for row in CONDITIONS if row["recurrence_min_days"]}

# Code system, code, its meaning, and every condition it names. A star marks a code that says chronic.
CASES = [
    ("read2", "F25..", "epilepsy", "epilepsy"),
    ("read2", "f25..", "an insulin", ""),
    ("read2", "F2516", "one grand mal seizure", ""),
    ("read2", "21260", "epilepsy resolved", ""),
    ("read2", "1473.", "history of epilepsy", "epilepsy"),
    ("read2", "F20..", "multiple sclerosis", "multiple_sclerosis"),
    ("icd10", "F200", "paranoid schizophrenia", "mental_illness"),
    ("icd10", "F322", "severe depression", "mental_illness"),
    ("icd10", "F321", "moderate depression", ""),
    ("icd10", "F319", "bipolar disorder", ""),
    ("read2", "E10..", "schizophrenia", "mental_illness"),
    ("icd10", "E109", "type 1 diabetes", "diabetes"),
    ("icd10", "E112", "type 2 diabetes, renal", "diabetes chronic_kidney_disease"),
    ("icd10", "O241", "type 2 diabetes in pregnancy", "diabetes"),
    ("icd10", "O244", "gestational diabetes", ""),
    ("read2", "L1809", "gestational diabetes", ""),
    ("icd10", "E232", "diabetes insipidus", ""),
    ("read2", "C10F8", "metabolic syndrome", ""),
    ("read2", "Eu81z", "learning disability", "intellectual_disability"),
    ("read2", "Eu810", "dyslexia", ""),
    ("icd10", "F810", "dyslexia", ""),
    ("read2", "918e.", "learning disability register", "intellectual_disability"),
    ("read2", "918E.", "another code, one letter's case away", ""),
    ("read2", "918W.", "carer of a person with learning disability", ""),
    ("icd10", "Q909", "Down syndrome", "intellectual_disability"),
    ("read2", "PJ0..", "Down syndrome", "intellectual_disability"),
    ("read2", "C301.", "phenylketonuria", ""),
    ("icd10", "F845", "Asperger's syndrome", "autism"),
    ("read2", "1J9..", "suspected autism", ""),
    ("icd10", "C509", "breast cancer", "cancer"),
    ("icd10", "C439", "melanoma", "cancer"),
    ("icd10", "C449", "other skin cancer", ""),
    ("read2", "B33..", "other skin cancer", ""),
    ("icd10", "D051", "breast carcinoma in situ", ""),
    ("read2", "B139.", "inherited risk of bowel cancer", ""),
    ("icd10", "D571", "sickle-cell anaemia", "anaemia"),
    ("icd10", "D573", "sickle-cell trait", ""),
    ("icd10", "I639", "cerebral infarction", "stroke"),
    ("icd10", "G459", "transient ischaemic attack", ""),
    ("icd10", "I110", "hypertensive heart failure", "hypertension heart_failure"),
    ("icd10", "O13", "gestational hypertension", ""),
    ("icd10", "N179", "acute kidney failure", ""),
    ("icd10", "J40", "unspecified bronchitis", ""),
    ("read2", "H30..", "unspecified bronchitis", ""),
    ("read2", "H3...", "COPD", "chronic_airway_diseases"),
    ("read2", "H34..", "bronchiectasis", "bronchiectasis"),
    ("read2", "H35y7", "wood asthma", "chronic_airway_diseases"),
    ("read2", "H27z.", "influenza", ""),
    ("read2", "F12..", "Parkinson's disease", "parkinsons"),
    ("read2", "F121.", "drug-induced parkinsonism", ""),
    ("read2", "G7300", "Raynaud's disease", ""),
    ("read2", "12FA.", "family history of polycystic ovaries", ""),
    ("icd10", "E209", "hypoparathyroidism", "thyroid_disorders"),
    ("icd10", "F952", "Tourette syndrome", "tourette"),
    ("icd10", "F950", "transient tic", ""),
    ("icd10", "H543", "mild or no visual impairment", ""),
    ("icd10", "M797", "fibromyalgia", "chronic_pain_conditions*"),
    ("icd10", "M545", "low back pain", "chronic_pain_conditions"),
    ("read2", "16C9.", "chronic low back pain", "chronic_pain_conditions*"),
    ("read2", "J520.", "constipation", "chronic_constipation"),
    ("read2", "J5204", "chronic constipation", "chronic_constipation*"),
    ("read2", "J5200", "acute constipation", ""),
    ("read2", "19F1.", "diarrhoea not present", ""),
    ("read2", "E2742", "persistent insomnia", "insomnia*"),
    ("icd10", "J690", "aspiration pneumonia", "chronic_pneumonia"),
    ("read2", "d4p1.", "risperidone", "psychotropic_medication"),
    ("read2", "dnb1.", "sodium valproate", "psychotropic_medication"),
    ("read2", "d2g1.", "flumazenil", ""),
    ("read2", "dA...", "another drug section, one letter's case from antidepressants", ""),
    ("read2", "Eu818", "specific learning disability", "intellectual_disability"),
    ("read2", "G57..", "cardiac dysrhythmia", "cardiac_arrhythmias"),
    ("read2", "G5740", "ventricular fibrillation", ""),
    ("icd10", "I49.9", "unspecified arrhythmia", "cardiac_arrhythmias"),
    ("read2", "N06z.11", "arthritis", "chronic_arthritis"),
    ("read2", "N06z.00", "unspecified arthropathy", ""),
    ("read2", "ZV12511", "history of stroke", "stroke"),
    ("read2", "7L1A.", "dialysis", "chronic_kidney_disease"),
    ("read2", "662P.", "hypertension monitoring", "hypertension"),
    ("read2", "663..", "asthma monitoring", "chronic_airway_diseases"),
    ("read2", "J101600", "ulcerative oesophagitis", "reflux_disorders"),
    ("read2", "J101611", "Barrett's oesophagus", "barretts_oesophagus reflux_disorders"),
    ("read2", "J1016", "either, without a term code", "barretts_oesophagus reflux_disorders"),
    ("icd10", "G20.A1", "Parkinson's disease in ICD-10-CM", "parkinsons"),
    ("icd10cm", "G20.A1", "Parkinson's disease", "parkinsons"),
    ("icd10cm", "F03.A0", "mild dementia", "dementia"),
    ("icd10cm", "K58.1", "irritable bowel with constipation", "chronic_constipation"),
    ("icd10", "K58.1", "irritable bowel with diarrhoea", "chronic_diarrhoea"),
    ("icd10cm", "F81.9", "scholastic disorder, as the US uses it", ""),
    ("icd9", "25040", "diabetes, renal", "diabetes chronic_kidney_disease"),
    ("icd9", "648.83", "gestational diabetes", ""),
    ("icd9", "434.91", "cerebral infarction", "stroke"),
    ("icd9", "434.90", "occlusion without infarction", ""),
    ("snomed", "44054006", "type 2 diabetes", "diabetes"),
    ("snomed", "59621000", "essential hypertension", "hypertension"),
    ("snomed", "203082005", "fibromyalgia", "chronic_pain_conditions*"),
    ("snomed", "82423001", "chronic pain", "chronic_pain_conditions*"),
    ("snomed", "233604007", "pneumonia", "chronic_pneumonia"),
    ("snomed", "195878008", "pneumonia and influenza, a heading", ""),
    ("snomed", "193462001", "insomnia", "insomnia"),
    ("snomed", "724748004", "chronic insomnia", "insomnia*"),
    ("snomed", "77692006", "hypersomnia, which a published sleep list has", ""),
    ("snomed", "5158005", "Tourette syndrome", "tourette"),
    ("snomed", "2776000", "delirium, which a published dementia list has", ""),
    ("atc", "N05AX08", "risperidone", "psychotropic_medication"),
    ("bnf", "04010100", "a hypnotic", ""),
]


@pytest.fixture(scope="module")
def case_matches():
    return match_codes(load_builtin_rules(), [case[:2] for case in CASES]).to_pylist()


@pytest.mark.parametrize(("code_system", "code", "meaning", "expected"), CASES)
def test_a_code_names_exactly_its_conditions(case_matches, code_system, code, meaning, expected):
    named = {
        match["condition"] + "*" * match["is_chronic"]
        for match in case_matches
        if (match["code_system"], match["code"]) == (code_system, code)
    }
    assert named == set(expected.split()), meaning


def test_every_condition_has_codes_in_each_system():
    covered = {(rule["condition"], rule["code_system"]) for rule in RULES if rule["is_excluded"] == "false"}
    systems = ("read2", "icd10", "icd10cm", "icd9", "snomed")
    missing = {(row["condition"], system) for row in CONDITIONS for system in systems} - covered
    assert missing == {("psychotropic_medication", system) for system in systems[1:]} | {("dysphagia", "snomed")}


def test_rules_are_normalized_labelled_and_unique():
    for rule in load_builtin_rules():
        assert parse_codes(rule.code, rule.code_system) == ([rule.code], False), rule
        assert rule.kind in ("stem", "exact") and rule.label, rule
    assert max(Counter((rule["condition"], rule["code_system"], rule["code"]) for rule in RULES).values()) == 1


def test_only_recurring_conditions_have_chronic_codes():
    assert {rule["condition"] for rule in RULES if rule["is_chronic"] == "true"} <= RECURRING


def test_chapters_are_in_order_and_do_not_overlap():
    assert len(CHAPTERS) == 22
    ranges = sorted((row["first_code"], row["last_code"]) for row in CHAPTERS)
    assert all(earlier < later for earlier, later in pairwise(code for pair in ranges for code in pair))


@requires_reference
def test_every_icd10_category_has_a_chapter():
    for category in {row["code"][:3] for row in read_csv(REFERENCE / "icd10_terms.csv")}:
        assert any(row["first_code"] <= category <= row["last_code"] for row in CHAPTERS), category


@requires_reference
def test_snomed_ids_credited_to_multiply_are_published():
    published = {row["code"] for row in read_csv(REFERENCE / "published_codes.csv") if row["code_system"] == "snomed"}
    assert {rule["code"] for rule in RULES if rule["label"].startswith("From MULTIPLY")} <= published


def test_snomed_ids_have_a_check_digit_and_name_their_source():
    for rule in RULES:
        assert rule["code_system"] != "snomed" or (
            has_check_digit(rule["code"]) and "from " in rule["label"].lower()
        ), rule


@pytest.mark.slow
@requires_reference
def test_mean_recall_of_published_lists():
    agreements = runpy.run_path(str(ROOT / "benchmarks" / "codelist_agreement.py"))["measure_agreement"](REFERENCE)
    for system in ("read2", "icd10"):
        assert mean(each.recall for each in agreements if each.code_system == system) >= 0.85
