"""The SQL matcher against a naive search, and against the Python parser of list codes."""

from hypothesis import given, settings
from hypothesis import strategies as st

from mltc.codelists import Condition, Rule, match_codes
from mltc.codelists.code_normalization import parse_codes
from mltc.codelists.matching import select_clean_codes

CONDITIONS = [Condition(name, name, name) for name in "ab"]
READ_CODES = st.text("Ff1", min_size=1, max_size=5)
RULES = st.lists(
    st.builds(
        Rule,
        condition=st.sampled_from("ab"),
        code_system=st.just("read2"),
        code=READ_CODES,
        kind=st.sampled_from(["stem", "exact"]),
        is_excluded=st.booleans(),
        is_chronic=st.booleans(),
        label=st.none(),
        origin=st.just("test"),
    ),
    min_size=15,
    unique_by=lambda rule: rule[:4],
)
SPELLINGS = {
    "read2": r"[A-Wa-z1-9][a-z0-9]{0,4}|[A-W][a-z0-9]{2}[.]{2}(00|1[1-9A])",
    "icd10": r"[A-Za-z][0-9]{2}(X|\.-|\.?[0-9]{1,2}[AD†*]?|\.[AB][0-9])?",
    "icd10cm": r"[A-Z][0-9][0-9A](\.?[0-9AX]{0,3}[0-9A])?",
    "icd9": r"([0-9V][0-9]{2}|E[0-9]{3})(X|\.?[0-9]{1,2})?|[0-9]{1,2}\.[0-9]",
}


@settings(derandomize=True, max_examples=8, deadline=None)
@given(RULES, st.sets(READ_CODES, min_size=20))
def test_most_specific_rule_decides(rules, codes):
    expected = set()
    for code in codes:
        for condition in "ab":
            covering = [
                rule
                for rule in rules
                if rule.condition == condition
                and (code.startswith(rule.code) if rule.kind == "stem" else code == rule.code)
            ]
            best = max(covering, key=lambda rule: (rule.kind == "exact", len(rule.code)), default=None)
            if best and not best.is_excluded:
                expected.add((code, condition, best.is_chronic))
    matches = match_codes(rules, [("read2", code) for code in codes], CONDITIONS).to_pylist()
    assert sorted((row["code"], row["condition"], row["is_chronic"]) for row in matches) == sorted(expected)


@settings(derandomize=True, max_examples=8, deadline=None)
@given(
    st.lists(
        st.one_of(
            st.tuples(st.just(system), st.from_regex(pattern, fullmatch=True)) for system, pattern in SPELLINGS.items()
        ),
        min_size=20,
    )
)
def test_lists_and_records_normalize_a_code_alike(codes):
    for row in select_clean_codes(codes).to_pylist():
        [expected], _ = parse_codes(row["code"], row["code_system"])
        is_placeholder = row["code"].lower() in ("na", "nan", "null", "none", "blank", "zzzzz")
        assert is_placeholder or (row["clean_code"] + row["term_code"]).rstrip(".") == expected
