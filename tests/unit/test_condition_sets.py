"""Condition sets, in the layouts that their publishers use."""

import pytest

from mltc.codelists import match_codes, resolve_codelists
from mltc.config.loader import validate_study
from mltc.errors import StudyError
from mltc.paths import PROJECT

CALIBER = PROJECT.parent / "shared/reference/codelists/caliber"
PHECODE_12 = {
    "set/map.csv": "ICD10,PHECODE,Exl. Phecodes,Excl. Phenotypes\nA00,8,001-009.99,x\nA00.0,8.5,001-009.99,x\n"
    "A00.1,,,\nC61,185,185-187.99,x\nE11.2,250.22,249-250.99,x\n",
    "set/definitions.csv": "phecode,phenotype,phecode_exclude_range,sex,rollup,leaf,category_number,category\n"
    "008,Gut infection,001-009.99,Both,1,0,1,infectious diseases\n185,Prostate cancer,185-187,Male,1,1,2,neoplasms\n",
}
PHECODE_X = {
    "map.csv": "phecode,ICD,vocabulary_id\nEM_202,E11.9,ICD10CM\nEM_202.2,E11.9,ICD10CM\nEM_202,250.00,ICD9CM\n",
    "info.csv": "phecode,phecode_string,category_num,category,sex\nEM_202,Diabetes,04,Endocrine/Metab,Both\n",
}


@pytest.fixture
def resolve(tmp_path):
    def resolve_files(files, **settings):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
            (tmp_path / name).write_text(content, encoding="utf-8")
        return resolve_codelists(validate_study({"study_folder": tmp_path} | settings))

    return resolve_files


def describe_set(codelists):
    return {row.condition: (row.name, row.body_system, row.sex) for row in codelists.conditions if row.is_from_set}


def list_matches(codelists, system, codes):
    matches = match_codes(codelists.rules, [(system, code) for code in codes.split()]).to_pylist()
    return [f"{row['code']} {row['condition']}" for row in matches]


def test_icd10_categories_are_disease_chapters_with_titles(resolve, monkeypatch):
    monkeypatch.setattr("mltc.codelists.icd10_categories._load_titles", lambda: {"I10": "High", "C4A": "Merkel"})
    codelists = resolve({}, condition_set="icd10_categories", cohort=["diabetes", "i10"])
    rows = {row.condition: row for row in codelists.conditions}
    assert rows["i10"][1:4] == ("High", "I10 High", "Circulatory") and rows["i10"].defines_cohort
    assert (rows["c4a"].body_system, rows["d49"].body_system, rows["i64"].name) == (
        *("Neoplasms", "Neoplasms"),
        "Stroke, type not stated",
    )
    assert {condition[0] for condition, row in rows.items() if row.is_studied} == set("abcdefghijklmnqu")
    assert [condition for condition, row in rows.items() if row.is_flag] == [
        *("autism", "diabetes", "intellectual_disability", "psychotropic_medication")
    ]
    assert list_matches(codelists, "icd10", "E119 F70X R074") == [
        *("E119 diabetes", "E119 e11", "F70X f70", "F70X intellectual_disability")
    ]

    settings = {"exclude_chapters": "ix", "condition_set_definitions": "titles.csv"}
    described = describe_set(
        resolve({"titles.csv": "code,title\nR07,Chest pain\n"}, condition_set="icd10_categories", **settings)
    )
    assert described["r07"] == ("Chest pain", "Symptoms and ill-defined", None) and "i10" not in described


def test_phecode_12_map_matches_listed_codes_and_their_unlisted_extensions(resolve):
    codelists = resolve(PHECODE_12, condition_set="set")
    assert describe_set(codelists) == {
        "phecode_008": ("Gut infection", "Infectious diseases", None),
        "phecode_008_5": ("008.5", "Other", None),
        "phecode_185": ("Prostate cancer", "Neoplasms", "male"),
        "phecode_250_22": ("250.22", "Other", None),
    }
    assert list_matches(codelists, "icd10", "A00 A000 A001 C61X E11 E1120") == [
        *("A00 phecode_008", "A000 phecode_008_5", "C61X phecode_185", "E1120 phecode_250_22")
    ]


@pytest.mark.parametrize(
    ("level", "expected"),
    [(None, ["phecode_em_202", "phecode_em_202_2"]), (1, ["phecode_em_202"]), (2, ["phecode_em_202_2"])],
)
def test_phecodex_map_rolls_up_to_a_level(resolve, level, expected):
    codelists = resolve(PHECODE_X, condition_set="map.csv", condition_set_definitions="info.csv", phecode_level=level)
    assert describe_set(codelists)["phecode_em_202"] == ("Diabetes", "Endocrine/Metab", None)
    assert [rule.condition for rule in codelists.rules if rule[1:3] == ("icd10cm", "E119")] == expected


def test_map_with_icd_versions_serves_both_editions_of_icd10(resolve):
    content = "phecode,ICD,flag,phecode_string,phecode_category,sex\n008,A00-A09,10,Gut,Infections,Both\n"
    content += "008,A00,10,Gut,Infections,Both\n008,001,9.0,Gut bug,Infections,BOTH\n"
    codelists = resolve({"map.csv": content}, condition_set="map.csv")
    assert describe_set(codelists) == {"phecode_008": ("Gut", "Infections", None)}
    rules = codelists.rules
    assert [rule[1:3] for rule in rules if rule.condition == "phecode_008"] == [
        *(("icd10", "A00"), ("icd10cm", "A00"), ("icd9", "001"))
    ]


def test_dictionary_selects_and_names_the_lists_of_a_directory(resolve):
    header = "Disease,ICD10code,ICD10codeDescr,Category\n"
    files = {
        "set/dictionary.csv": "phenotype,CPRD,ICD\nFits,,a.csv\nIntellectual disability,,b.csv\nLow HDL,,\n",
        "set/groups.csv": "Phenotype,Category\nFits,Neurological conditions\n",
        "set/hes/a.csv": header + "Epilepsy,G40,x,History of Epilepsy\n",
        "set/hes/b.csv": header + "Other name,F70,x,Diagnosis\n",
        "set/hes/unused.csv": "metadata,icd_code\nx,E10\n",
        "set/LICENSE.txt": "MIT",
    }
    codelists = resolve(files, condition_set="set")
    assert describe_set(codelists) == {
        "fits": ("Fits", "Neurological conditions", None),
        "intellectual_disability_in_set": ("Intellectual disability (intellectual_disability_in_set)", "Other", None),
    }
    assert list_matches(codelists, "icd10", "G409 Q909") == ["G409 fits", "Q909 intellectual_disability"]


def test_file_names_or_columns_define_the_conditions_of_other_sets(resolve):
    files = {
        "set/gout.csv": "code,name\nM10,Gout of a joint\n",
        "set/many.tsv": "condition\tcode\tname\tgroup\tsex\nbph\tN40\tLarge prostate\tUrinary\tM\nacne\tL70\t\t\t\n",
        "extra.csv": "condition,icd10\nepilepsy,G40\n",
    }
    codelists = resolve(files, condition_set="set", condition_set_code_system="ICD-10", codelists="extra.csv")
    assert describe_set(codelists) == {
        "acne": ("Acne", "Other", None),
        "bph": ("Large prostate", "Urinary", "male"),
        "gout": ("Gout", "Other", None),
    }
    assert [row.condition for row in codelists.conditions if row.is_studied] == ["acne", "bph", "epilepsy", "gout"]


@pytest.mark.parametrize(
    ("files", "settings", "cause"),
    [
        ({}, {"condition_set": "icd10"}, "expected `icd10_categories` or a path"),
        ({}, {"condition_set": "icd10_categories", "exclude_chapters": ["XXIV"]}, "Roman numerals"),
        ({}, {"condition_set": None, "phecode_level": 1}, "requires `condition_set`"),
        ({"set/a.csv": "code\nM10\n"}, {}, "set/a.csv: .*does not state its code system"),
        ({"set/a.csv": "icd10\nM10\n"}, {"phecode_level": 1}, "not a phecode map"),
        ({"set/a.csv": "icd10,sex\nM10,boys\n"}, {}, "`sex` must be"),
        ({"set/a.csv": "icd10,phecode\n250.00,250\n"}, {}, "line 2: .* 1 of 1 rows are invalid"),
        ({"set/a.csv": "icd,phecode,flag\nE11,250,NA\n"}, {}, "ICD version must be 9 or 10"),
        ({"set/dictionary.csv": "phenotype,ICD\nGout,a.csv\n"}, {}, "names a.csv, which is not in the directory"),
        ({"set/notes.md": ""}, {}, "no codes found"),
        (PHECODE_12 | PHECODE_X, {"condition_set_definitions": "info.csv"}, "defines none of the conditions"),
    ],
)
def test_invalid_set_is_rejected_with_its_cause(resolve, files, settings, cause):
    with pytest.raises(StudyError, match=cause):
        resolve(files, **{"condition_set": "set"} | settings)


@pytest.mark.slow
def test_icd10_titles_come_from_the_cdc(resolve):
    assert describe_set(resolve({}, condition_set="icd10_categories"))["i10"][0] == "Essential (primary) hypertension"


@pytest.mark.slow
@pytest.mark.skipif(not CALIBER.is_dir(), reason="the published lists are absent")
def test_caliber_imports_as_published(resolve):
    codelists = resolve({}, condition_set=str(CALIBER))
    described = describe_set(codelists)
    assert (len(described), described["epilepsy"]) == (301, ("Epilepsy", "Neurological conditions", None))
    assert "G20..00 hypertension" in list_matches(codelists, "read2", "G20..00")
