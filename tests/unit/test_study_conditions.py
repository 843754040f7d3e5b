import pytest

from mltc.cli import main
from mltc.codelists import load_builtin_rules, resolve_codelists
from mltc.config.loader import load_study, validate_study
from mltc.errors import StudyError

HEADER = "condition,code_system,code,kind,is_excluded\n"
BUILTIN_RULES = load_builtin_rules()


@pytest.fixture
def resolve(tmp_path, monkeypatch):
    # A sample of the built-in rules keeps each resolution fast.
    sample = [rule for rule in BUILTIN_RULES if rule.condition in ("epilepsy", "parkinsons", "stroke", "autism")]
    monkeypatch.setattr("mltc.codelists.rule_resolution.load_builtin_rules", lambda: sample)

    def resolve_rows(rows=None, extends=False, **settings):
        if rows:
            (tmp_path / "ours.csv").write_text(HEADER + rows, encoding="utf-8")
            settings["codelists"] = [{"path": "ours.csv", "extends": extends}]
        return resolve_codelists(validate_study({"study_folder": tmp_path} | settings))

    return resolve_rows


def index_conditions(codelists):
    return {row.condition: row for row in codelists.conditions}


def select_codes(rules, condition, system):
    return {rule.code for rule in rules if rule[:2] == (condition, system)}


def test_default_is_forty_conditions_and_three_flags(resolve):
    conditions = resolve().conditions
    assert (sum(row.is_studied for row in conditions), sum(row.is_flag for row in conditions)) == (40, 3)


@pytest.mark.parametrize(("method", "expected"), [("incidence", "female"), ("paper", None)])
def test_builtin_sex_restriction_depends_on_the_method(resolve, method, expected):
    assert index_conditions(resolve(method=method))["polycystic_ovary_syndrome"].sex == expected


def test_list_replaces_only_the_condition_and_system_that_it_names(resolve):
    rules = resolve("Parkinson's Disease,ICD-10,G21\n").rules
    assert select_codes(rules, "parkinsons", "icd10") == {"G21"}
    for key in [("parkinsons", "read2"), ("parkinsons", "icd10cm"), ("epilepsy", "icd10")]:
        assert select_codes(rules, *key) == select_codes(BUILTIN_RULES, *key) != set()


def test_list_can_extend_and_override_the_builtin_list(resolve):
    rules = resolve("epilepsy,icd10,R568\nepilepsy,icd10,G41,stem,yes\n", extends=True).rules
    assert select_codes(rules, "epilepsy", "icd10") == select_codes(BUILTIN_RULES, "epilepsy", "icd10") | {"R568"}
    assert {rule.code: rule.is_excluded for rule in rules if rule.origin == "ours.csv"} == {"R568": False, "G41": True}


def test_ctv3_uses_read_rules_unless_a_list_replaces_them(resolve):
    rows = "epilepsy,ctv3,XaEij\ngout,read2,C34..\ngout,read2,1443.11\n"
    rules = resolve(rows).rules
    assert select_codes(rules, "epilepsy", "ctv3") == {"XaEij"}
    assert select_codes(rules, "gout", "ctv3") == {"C34"}
    assert select_codes(rules, "parkinsons", "ctv3") == select_codes(rules, "parkinsons", "read2")
    assert select_codes(resolve(rows, extends=True).rules, "epilepsy", "ctv3") >= {"XaEij", "F25"}


def test_new_conditions_get_safe_ids_and_keep_their_names(resolve):
    name = "Low {{ pressure }}'; --"
    overrides = {"Hypotension": {"name": name, "body_system": "circulatory", "sex": "male"}}
    rows = index_conditions(resolve("Ménière’s disease,icd10,H810\nhypotension,icd10,I95\n", conditions=overrides))
    assert (rows["menieres_disease"].body_system, rows["menieres_disease"].is_flag) == ("Other", False)
    assert (*rows["hypotension"][1:4], rows["hypotension"].sex) == (name, name, "Circulatory", "male")


@pytest.mark.parametrize(
    ("settings", "cohort", "is_flag", "is_studied"),
    [
        ({}, "downs", True, False),
        ({"conditions": {"downs": {"is_flag": False}}}, "downs", False, True),
        ({}, "epilepsy", False, True),
        ({"drop_conditions": ["epilepsy"]}, "epilepsy", True, False),
        ({"only_conditions": ["stroke"]}, "epilepsy", False, False),
    ],
)
def test_cohort_condition_is_always_kept(resolve, settings, cohort, is_flag, is_studied):
    row = index_conditions(resolve("downs,icd10,Q90\n", cohort=cohort, **settings))[cohort]
    assert (row.defines_cohort, row.is_flag, row.is_studied) == (True, is_flag, is_studied)


@pytest.mark.parametrize(
    ("cohort", "expected"),
    [
        ("everyone", []),
        (["Everyone"], []),
        ("Autism", ["autism"]),
        (["stroke", "downs", "Stroke"], ["downs", "stroke"]),
    ],
)
def test_cohort_takes_one_or_several_conditions(resolve, cohort, expected):
    conditions = resolve("downs,icd10,Q90\n", cohort=cohort).conditions
    assert [row.condition for row in conditions if row.defines_cohort] == expected


def test_only_conditions_keeps_unstudied_rows_and_drop_conditions_removes_them(resolve):
    codelists = resolve(only_conditions=["stroke", "parkinsons"], drop_conditions=["Parkinsons", "autism"])
    rows = index_conditions(codelists)
    assert [condition for condition, row in rows.items() if row.is_studied] == ["stroke"]
    assert rows.keys() >= {"epilepsy", "autism"} and len(rows) == 42
    assert {rule.condition for rule in codelists.rules} == {"stroke", "epilepsy", "autism"}


def test_recurrence_is_changed_per_condition_from_the_study_file(tmp_path):
    path = tmp_path / "study.yml"
    path.write_text(
        "conditions:\n  insomnia: {recurrence_days: off}\n  anaemia: {recurrence_days: [30, 730]}\n"
        "  chronic_diarrhoea: {name: Diarrhoea}\n",
        encoding="utf-8",
    )
    study = load_study(path)
    # dbt is handed the study as JSON.
    rows = index_conditions(resolve_codelists(study.model_validate_json(study.model_dump_json(exclude_unset=True))))
    windows = {name: (row.recurrence_min_days, row.recurrence_max_days) for name, row in rows.items()}
    assert windows["insomnia"] == (None, None)
    assert windows["anaemia"] == (30, 730)
    assert windows["chronic_diarrhoea"] == windows["chronic_constipation"] == (90, 365)


@pytest.mark.parametrize(
    ("rows", "settings", "cause"),
    [
        ("epilepsey,icd10,G40\n", {}, "ours.csv names the condition `epilepsey`. Did you mean `epilepsy`"),
        ("CKD,icd10,N18\n", {}, "Did you mean `chronic_kidney_disease`"),
        ("Learning disabilities,icd10,F70\n", {}, "Did you mean `intellectual_disability`"),
        ("everyone,icd10,F70\n", {}, "cannot be a condition id"),
        ("Death,icd10,R99\n", {}, "`death` cannot be a condition id"),
        (None, {"cohort": ["everyone", "autism"]}, "cannot be combined"),
        (None, {"cohort": []}, "expected a condition id"),
        (None, {"cohort": ["autism", "diabetis"]}, "Did you mean `diabetes`"),
        (None, {"ignore_code_systems": ["ctv33"]}, "Did you mean `ctv3`"),
        ("???,icd10,F70\n", {}, "line 2: a condition id"),
        ("gout,icd10,M10\ngout,icd10,M10,stem,true\n", {}, "both included in and excluded from gout"),
        ("epilepsy,icd10,G41,stem,true\n", {}, "extends: true"),
        ("gout,icd10,M10\n", {"conditions": {"gout": {"name": "STROKE"}}}, "same name"),
        (None, {"cohort": "autsim"}, "`cohort`: no condition or code list .* Did you mean `autism`"),
        (None, {"drop_conditions": ["tourete"]}, "Did you mean `tourette`"),
        (None, {"only_conditions": ["autism"]}, "No conditions are left"),
        (None, {"conditions": {"insomina": {"recurrence_days": False}}}, "Did you mean `insomnia`"),
        (None, {"conditions": {"insomnia": {"recurrence_days": [365, 90]}}}, "minimum and maximum days"),
        (None, {"conditions": {"insomnia": {"recurrence_days": [0, 90]}}}, "minimum and maximum days"),
        (None, {"conditions": {"insomnia": {"recurrence_days": True}}}, "minimum and maximum days"),
        (None, {"conditions": {"Insomnia": {}, "insomnia": {}}}, "the same condition"),
        (None, {"codelists": ["absent.csv"]}, "absent.csv: cannot read"),
    ],
)
def test_invalid_study_is_rejected_with_its_cause(resolve, rows, settings, cause):
    with pytest.raises(StudyError, match=cause):
        resolve(rows, **settings)


def test_limit_is_3000_conditions(resolve):
    with pytest.raises(StudyError, match="3,001 conditions; the limit is 3,000"):
        resolve("".join(f"added_{number},icd10,A00\n" for number in range(2961)))


def test_exported_rules_round_trip(tmp_path, capsys):
    assert main(["codes", "list", "--csv"]) == 0
    (tmp_path / "all.csv").write_text(capsys.readouterr().out, encoding="utf-8")
    expected, actual = (
        resolve_codelists(validate_study({"study_folder": tmp_path, "codelists": paths})).rules
        for paths in ([], ["all.csv"])
    )
    assert {rule.origin for rule in actual} == {"all.csv"}
    assert [rule[:7] for rule in actual] == [rule[:7] for rule in expected]


def test_the_command_lists_and_explains(resolve, tmp_path, capsys):
    resolve("gout,read2,C34,stem\ngout,read2,C341,stem,true\ngout,read2,N023\ngout,read2,1443.11\n")
    (tmp_path / "study.yml").write_text("codelists: [ours.csv]\nonly_conditions: [gout]\n", encoding="utf-8")

    def run_command(*arguments):
        assert main(["codes", "--study", str(tmp_path / "study.yml"), *arguments]) == 0
        return " ".join(capsys.readouterr().out.split())

    assert "gout 3 0 0 0 4 0 Other ours.csv" in run_command()
    assert "read2 C341 stem, excluded ours.csv" in run_command("list", "Gout")
    for code, reason in {
        "C340.00": "matches gout by the stem rule C34 (ours.csv)",
        "C3410": "is excluded from gout by the stem rule C341",
        "c34..": "case-sensitive",
        "N0230": "as an exact code",
        "1443.": "only its synonym 1443.11",
        "C34LOCAL": "not a code",
    }.items():
        assert reason in run_command("explain", code, "--code-system", "read2")
    assert main(["codes", "list", "epilepsey"]) != 0
    assert "Did you mean `epilepsy`" in capsys.readouterr().err


def test_the_command_compares_what_lists_match_and_not_how_they_spell_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("readcode,is_excluded\nF25%,\nF258%,true\n1473.,\n", encoding="utf-8")
    (tmp_path / "b.csv").write_text("readcode\nF25..00\nF250.00\nF258.00\n", encoding="utf-8")
    assert main(["codes", "compare", "a.csv", "b.csv", "--condition", "epilepsy"]) == 0
    assert capsys.readouterr().out.splitlines()[:4] == [
        "epilepsy, read2: 2 in both, 2 only in a.csv, 1 only in b.csv",
        "  <  1473.",
        "  <  F25%",
        "  >  F258.",
    ]
