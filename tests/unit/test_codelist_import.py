import csv
import gzip

import pytest

from mltc.codelists import resolve_codelists
from mltc.codelists.importer import read_codelist
from mltc.config.codes import Codelist
from mltc.config.loader import validate_study
from mltc.errors import StudyError
from mltc.paths import PROJECT

REFERENCE = PROJECT.parent / "shared/reference/codelists"
requires_reference = pytest.mark.skipif(not REFERENCE.is_dir(), reason="the published lists are absent")

HDRUK_HEADER = (
    "code,description,coding_system,concept_id,concept_version_id,concept_name,phenotype_id,"
    "phenotype_version_id,phenotype_name,code_attributes\n"
)
HDRUK = HDRUK_HEADER + (
    'F25..00,Epilepsy,Read codes v2,C1,2,Fits,PH1,3,Fits,"{""a"": 1}"\n'
    "G40,Epilepsy,ICD10 codes,C2,3,Fits,PH1,3,Fits,\n"
    "573,Epilepsy,Med codes,C3,4,Fits,PH1,3,Fits,\n"
    "84757009,Epilepsy,SNOMED  CT codes,C4,5,Fits,PH1,3,Fits,\n"
)


@pytest.fixture
def read_list(tmp_path):
    def read_content(content, path="list.csv", **entry):
        (tmp_path / path).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_codelist(Codelist(path=path, **{"condition": "epilepsy"} | entry), tmp_path)

    return read_content


@pytest.mark.parametrize(
    "content",
    [
        "code,term\nF25..,Epilepsy\n1473.,History\n",
        "\ufeffTerm;Read Code\r\n;\r\nEpilepsy, any;F25..00\r\n\r\nHistory;1473\r\n",
        'Read codes\nVersion 2, 2020\n\n"medcode"\t"readcode"\n"0"\t""\n"573"\t"F25..00"\n"3783"\t"1473.00"',
        "Read codes,,\n,,\nCODE ,Term,Notes\n F25.. ,Epilepsy\nCODE ,Term,Notes\n'1473.,History,\n",
        "F25..00\tEpilepsy, any\n1473.00\tHistory\n",
        "F25\r1473\r",
        "readcode,term\nF25..#,Epilepsy\n1473.#,History\nNA,None\n",
        "code,coding_system\nF25..00,Read/OXMIS\nF25..1A,Read/OXMIS\n1473.00,Read/OXMIS\n",
        "code|term\nF25..|Epilepsy\nF25..11|Fits\n1473.|History\n",
        ",code,coding_system\n0,F25..,Read\n1,1473.,Read\n",
        ",readcode,coding_system\n0,F25..,Read\n1,1473.,Read\n",
        "code,term,kind\nF25..,Épilepsie,diagnosis\n1473.,Antécédent,history\n".encode("cp1252"),
    ],
)
def test_list_is_independent_of_file_format(read_list, content):
    assert [rule[:6] for rule in read_list(content, code_system="Read v2")] == [
        ("epilepsy", "read2", code, "exact", False, False) for code in ("F25", "1473")
    ]


@pytest.mark.parametrize(
    ("system", "cell", "expected"),
    [
        ("read2", "F25..%", ["F25 stem"]),
        ("read2", "F25*", ["F25 stem"]),
        ("read2", "2126000.0", ["21260 exact"]),
        ("read2", "14E2.", ["14E2 exact"]),
        ("read2", "65E20", ["65E20 exact"]),
        ("read2", "Eu84512", ["Eu84512 exact"]),
        ("read2", "Eu84500", ["Eu845 exact"]),
        ("icd10", "g40.1†", ["G401 stem"]),
        ("icd10", "I10X", ["I10 stem"]),
        ("icd10", "G40.-", ["G40 stem"]),
        ("icd10", "M45X2", ["M45X2 stem"]),
        ("icd10", "C08-C10", ["C08 stem", "C09 stem", "C10 stem"]),
        # A long identifier may really end in 0.
        ("snomed", "1085751000119100", ["1085751000119100 exact"]),
        ("read2", "G20..1A", ["G20..1A exact"]),
        ("snomed", "195967001#", ["195967001 exact"]),
        ("snomed", "302914006.0", ["302914006 exact"]),
        ("medcode", "573.0", ["573 exact"]),
        ("icd10", "G20.A1", ["G20A1 stem"]),
        ("icd10cm", "F03.A", ["F03A stem"]),
        ("icd9cm", "345.10", ["34510 stem"]),
        ("icd9", "8.45", ["00845 stem"]),
        ("icd9", "V10-V11", ["V10 stem", "V11 stem"]),
        ("ctv3", "XaKYb", ["XaKYb exact"]),
        ("ctv3", "E3...", ["E3 exact"]),
        ("atc", "N05A%", ["N05A stem"]),
    ],
)
def test_cell_is_parsed_to_rules(read_list, system, cell, expected):
    assert [f"{rule.code} {rule.kind}" for rule in read_list(f"code\n{cell}\n", code_system=system)] == expected


@pytest.mark.parametrize(
    ("system", "cell"),
    [
        ("read2", "6.50E+21"),
        ("read2", "1473.1"),
        ("read2", "2120000.0"),
        ("read2", "01-Mar"),
        ("snomed", "1.08981E+15"),
        ("snomed", "1089811000000100"),
        ("snomed", "9999999900000104.0"),
    ],
)
def test_spreadsheet_converted_code_is_reported_with_file_and_line(read_list, system, cell):
    with pytest.raises(StudyError, match=r"list\.csv: line 5: .* spreadsheet"):
        read_list(f'code,term\n\n12345{"6" * (system == "snomed")},"two\nlines"\n{cell},x\n', code_system=system)


@pytest.mark.parametrize(
    ("content", "entry", "cause"),
    [
        ("", {}, "empty"),
        ("code,term\n", {}, "no codes"),
        ("code\nF25..\n".encode("utf-16"), {}, "UTF-16"),
        ("code\nF25..\n", {"code_system": None}, "Set `code_system`"),
        ("code,code_system\nF25..,raed2\n", {"code_system": None}, "Did you mean `read2`"),
        ("code\nF25..\n", {"condition": None}, "no `condition` column"),
        ("code\nF25..\n", {"code_column": "read"}, "no column is headed `read`"),
        ("code\nF25..\n", {"code_system": "icd10"}, "not an ICD-10 code"),
        ("code\nG40.1\n", {}, "not a Read v2 code"),
        ("code\n" + "".join(f"G40{digit}\n" for digit in range(9)), {}, "looks like ICD-10"),
        ("code\n" + "".join(f"57{digit}\n" for digit in range(9)), {}, "looks like a CPRD medcode"),
        ("code\nF25..\nXaKYb\n", {}, "line 3: `XaKYb` is a CTV3 code"),
        ("ICD10code\nF25\n", {}, "codes are icd10, not read2"),
        ("code,readcode\n573,F25..\n", {}, "`code`, `readcode`. Choose one with `code_column`"),
        ("573,F25..\n", {}, "several columns look like codes"),
        ("id,system\nF25..,Read\nF250.,Read\n", {}, "no column is headed `code`"),
        ('code,term\nF25..,"Epilepsy\nF250.,Absence\n', {}, "line 2 has a quotation mark"),
        ("term,code\nFits, mal,F25..\n", {}, "line 2 has 3 fields"),
        ("code,kind\nF25..,stem\nF26..,stme\n", {}, "line 3: `kind`"),
        ("code,is_excluded\nF25..,maybe\n", {}, "line 2: `is_excluded`"),
        ("code\n84757009\n", {"code_system": "snomed", "kind": "stem"}, "cannot be stems"),
        ("condition,code\nepilepsy,F25..\n,F26..\n", {"condition": None}, "line 3: `condition` is blank"),
        ("condition,code\nepilepsy,F25..\nfits,1B64.\n", {}, "column names `fits`"),
        ("condition,code\nstroke,G66..\n", {}, "column names `stroke`"),
        (HDRUK, {"code_system": "ctv3"}, "has no ctv3 codes"),
        ("code\n" + "no code\n" * 30, {}, "20 more lines"),
    ],
)
def test_invalid_list_is_rejected_with_its_cause(read_list, content, entry, cause):
    with pytest.raises(StudyError, match=cause) as raised:
        read_list(content, **{"code_system": "read2"} | entry)
    assert all(problem.startswith("Code list list.csv") and "\n" not in problem for problem in raised.value.problems)


def test_null_codes_are_skipped(read_list):
    content = '"read code","descr","snomedctconceptid"\n"H33..00","one","195967001"\n"H330.00","two",NA\n'
    assert [rule.code for rule in read_list(content, code_system="snomed")] == ["195967001"]
    assert [rule.code for rule in read_list("code,term\nNA,none\n573,fits\n", code_system="medcode")] == ["573"]


def test_oxmis_codes_are_separated_from_read_codes(read_list):
    rules = read_list("code,coding_system\n792..00,Read/OXMIS\nK3031AB,Read/OXMIS\n")
    assert [rule[1:3] for rule in rules] == [("read2", "792"), ("oxmis", "K3031AB")]


@pytest.mark.parametrize(
    ("heading", "true", "false"), [("Exclusion", "1", "0"), ("exclusions", "Exclude", "NA"), ("Excluded", "x", "")]
)
def test_exclusion_column_is_applied(read_list, heading, true, false):
    rules = read_list(f"icd10,{heading}\nG40,{false}\nG40.5,{true}\n")
    assert [(rule.code, rule.is_excluded) for rule in rules] == [("G40", False), ("G405", True)]


def test_gzipped_list_is_read(read_list):
    assert [rule.code for rule in read_list(gzip.compress(b"readcode\nF25..\n"), path="list.csv.gz")] == ["F25"]


def test_float_formatted_code_is_restored_among_seven_character_codes(read_list):
    assert [rule.code for rule in read_list("readcode\nJ20..00\nJ200.00\n7700000.0\n")] == ["J20", "J200", "77000"]


def test_the_phenotype_library_layout_keeps_each_code_in_its_system(read_list):
    assert [rule[1:3] for rule in read_list(HDRUK)] == [
        ("read2", "F25"),
        ("icd10", "G40"),
        ("med", "573"),
        ("snomed", "84757009"),
    ]
    assert [rule[1:3] for rule in read_list(HDRUK, code_system="icd10")] == [("icd10", "G40")]


@pytest.mark.parametrize(
    ("content", "column"),
    [("code,readcode\n573,F25..\n", "ReadCode"), ("573,F25..\n", 2), ("a,b\n1,F25\n", "b")],
)
def test_code_column_resolves_ambiguity(read_list, content, column):
    assert [rule.code for rule in read_list(content, code_system="read2", code_column=column)] == ["F25"]


def test_a_condition_is_picked_from_built_in_ones_or_pools_others(read_list):
    content = "condition,code_system,code\nEpilepsy,icd10,G40\nstroke,icd10,I64\n"
    assert [rule[:3] for rule in read_list(content)] == [("epilepsy", "icd10", "G40")]
    assert [rule[:3] for rule in read_list(content, condition="Brain")] == [
        ("brain", "icd10", "G40"),
        ("brain", "icd10", "I64"),
    ]


@requires_reference
@pytest.mark.parametrize(
    ("name", "system", "count", "present", "absent"),
    [
        ("caliber_icd10_diabetes.csv", "icd10", 15, "O242", "E10X"),
        ("caliber_read2_epilepsy.csv", "read2", 115, "21260", "Eu052"),
        ("clinicalcodes_read2_psoriasis.csv", "read2", 23, "M1610", "Read"),
        ("gm_sde_read2_menopause.txt", "read2", 19, "66U", "66"),
        ("hdruk_read2_hearing_loss.csv", "read2", 75, "F59", "F59..11"),
        ("hdruk_wales_read2_dementia.csv", "read2", 54, "1461", "1461."),
        ("multiply_snomed_barretts.csv", "snomed", 3, "302914006", "444916014"),
        ("multiply_snomed_barretts.csv", "read2", 3, "J101611", "J1016"),
        ("opencodelists_ctv3_learning_disabilities.csv", "ctv3", 50, "XaKYb", "E3..."),
        ("opencodelists_icd10_cirrhosis.csv", "icd10", 10, "K703", "code"),
        ("pharmacoepi_read2_anxiety.txt", "read2", 107, "E200", "462"),
    ],
)
def test_lists_import_as_published(name, system, count, present, absent):
    rules = read_codelist(Codelist(path=name, condition="theirs", code_system=system), REFERENCE / "as_published")
    codes = [rule.code for rule in rules]
    assert (len(codes), present in codes, absent in codes) == (count, True, False)


@pytest.mark.slow
@requires_reference
def test_a_large_pooled_list_loses_no_code():
    path = REFERENCE / "published_codes.csv"
    with path.open(encoding="utf-8") as file:
        expected = {(row["condition"], row["code_system"], row["code"].rstrip(".")) for row in csv.DictReader(file)}
    rules = resolve_codelists(validate_study({"codelists": [str(path)]})).rules
    assert [rule[:3] for rule in rules if rule.origin == str(path) and rule.code_system != "ctv3"] == sorted(expected)
