import pytest

from mltc.codelists import Rule, load_builtin_conditions, match_codes


def make_rule(condition, system, code, kind="stem", excluded=False):
    return Rule(condition, system, code, kind, excluded)


RULES = [
    make_rule("epilepsy", "read2", "F25"),
    make_rule("epilepsy", "read2", "F258", excluded=True),
    make_rule("epilepsy", "read2", "F2581"),
    make_rule("epilepsy", "read2", "1473", "exact"),
    make_rule("insulin", "read2", "f25"),
    make_rule("bones", "read2", "N"),
    make_rule("cancer", "read2", "B"),
    make_rule("schizoid", "read2", "Eu84512", "exact"),
    make_rule("psychosis", "icd10", "F25"),
    make_rule("hypertension", "icd10", "I10"),
    make_rule("dementia", "icd10", "F00"),
    make_rule("dementia", "icd10", "G30"),
    make_rule("diabetes", "icd10", "E11"),
    make_rule("kidney", "icd10", "E112"),
    make_rule("spondylitis", "icd10", "M45"),
    make_rule("spine_sites", "icd10", "M450"),
    make_rule("neck", "icd10", "M45X2"),
    make_rule("exposure", "icd10", "X59"),
    make_rule("parkinsons", "icd10", "G20"),
    make_rule("parkinsons", "icd10cm", "G20A"),
    make_rule("gout", "icd10cm", "M1A"),
    make_rule("heart", "icd9", "428"),
    make_rule("colitis", "icd9", "00845"),
    make_rule("dialysis", "icd9", "V451"),
    make_rule("epilepsy", "ctv3", "F25"),
    make_rule("fits", "ctv3", "XE15", "exact"),
    make_rule("antipsychotic", "atc", "N05A"),
    make_rule("barretts", "snomed", "302914006", "exact"),
]

CASES = {
    "read2": {
        "epilepsy": [
            *["F25..", "F25", "F25.", "F25  ", " F25..\t", "F25..\u00a0", "F250.", "F25z0", "F2581"],
            *["F25..00", "F25z.11", "F25..1A", "F25  00", "F250000", "1473.", "1473", "1473.00"],
        ],
        "insulin": ["f25..", "f251.00"],
        "schizoid": ["Eu84512"],
        "bones": ["N05.."],
        "": [
            *["F2...", "F258.", "F2580", "14730", "147..", "Eu845", "Eu84500", "Eu84511"],
            *["F25ABC", "F25..AB", "F25..0", "F25..000", "F25LOCAL1", "F25.1", "F25 1", "F25-1", ".F25."],
            *[None, "", "  ", ".....", "NULL", "NA", "N/A", "None", "NaN", "BLANK", "ZZZZZ", "-1"],
        ],
    },
    "icd10": {
        "psychosis": ["F25", "F250", "F25.0", "f25.0", " F25 ", "F25."],
        "hypertension": ["I10", "I10X", "I10.X", "i10x", "I10-", "I10.-", "I10X-", "I10XD"],
        "dementia": ["G30.9†", "G309+", "F00.9*", "F009A", "G309 D", "†G30", "F009-A"],
        "diabetes": ["E11", "E11X", "E119", "E11.90"],
        "diabetes kidney": ["E112", "E11.2†", "E11.21"],
        "spondylitis": ["M45X", "M45X0", "M45-0"],
        "neck spondylitis": ["M45X2", "M45.X2"],
        "exposure": ["X59", "X59X", "x59.0"],
        "": [None, "", "-", "F2", "F25..", "F25z.", "F25..00", "I10-I15", "E11LOCAL", "302914006"],
        "parkinsons": ["G20.A1", "g20b2"],
        "diabetes hypertension": ["||E119 ,I10X ||E119 ,K409", "I10 E11.9", "E119;I10", "['I10', 'E119']", "I10/E11"],
    },
    "icd10cm": {"parkinsons": ["G20.A1", "G20A"], "gout": ["M1A.9XX0", "m1a00x1"], "": ["G20.B1", "G20", "M10"]},
    "icd9": {
        "heart": ["428", "4280", "428.22", "428X", "428-", "4019, 4280"],
        "colitis": ["00845", "008.45", "8.45"],
        "dialysis": ["V45.11", "v4511"],
        "": ["42", "42.8", "845", "E428", "428000"],
    },
    "atc": {"antipsychotic": ["N05A", "N05AX08"], "": ["N05", "N05B"]},
    "snomed": {
        "barretts": ["302914006", " 302914006 ", "302914006.0"],
        "": ["302914006.1", "30291400", "3029140061", "F25"],
    },
    "ctv3": {
        "epilepsy": ["F25..", "F25", "F250."],
        "fits": ["XE15.", "XE15"],
        "": ["f25..", "XE15a", ".F25.", "F25.A1"],
    },
    "condition": {
        "parkinsons": ["parkinsons", "Parkinson's disease", "PARKINSON’S", " parkinsons-disease "],
        "chronic_kidney_disease": ["CKD", "c.k.d.", "Chronic Kidney Disease", "chronic_kidney_disease"],
        "": [None, "", "kidney", "F25..", "parkinson"],
    },
}


@pytest.fixture(scope="module")
def matches():
    codes = [(system, code) for system, cases in CASES.items() for codes in cases.values() for code in codes]
    conditions = {code: [] for code in codes}
    for row in match_codes(RULES, codes).to_pylist():
        conditions[row["code_system"], row["code"]].append(row["condition"])
    return conditions


@pytest.mark.parametrize(("system", "names"), [(system, names) for system in CASES for names in CASES[system]])
def test_spellings_match_exactly_their_conditions(matches, system, names):
    codes = CASES[system][names]
    assert {code: sorted(matches[system, code]) for code in codes} == dict.fromkeys(codes, names.split())


def test_every_name_of_a_builtin_condition_matches_it_without_recurrence():
    expected = {name: row.condition for row in load_builtin_conditions() for name in row[:3]}
    matches = match_codes([], [("condition", name) for name in expected]).to_pylist()
    assert {row["code"]: row["condition"] for row in matches} == expected
    assert all(row["is_chronic"] for row in matches)
