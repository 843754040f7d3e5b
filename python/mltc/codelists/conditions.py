"""Selects a study's conditions and validates their ids."""

from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import cache

from mltc.codelists.builtin import Condition, load_builtin_conditions
from mltc.config.codes import EVERYONE, MAX_CONDITIONS, CodeSettings, ConditionOverride
from mltc.errors import CodelistError, LimitError

_RESERVED_IDS = {EVERYONE: "the cohort that needs no code", "death": "an outcome of transitions and trajectories"}
# Common names that string similarity would not relate to the built-in id.
_ALIASES = {
    "learningdisability": "intellectual_disability",
    "autismspectrumdisorder": "autism",
    "diabetesmellitus": "diabetes",
    "ischaemicheartdisease": "coronary_heart_disease",
}


def select_conditions(study: CodeSettings, base: list[Condition], origins: Mapping[str, str]) -> list[Condition]:
    """Apply the study's settings to `base`. `origins` maps each id in the user's lists to its file."""
    known = {row.condition: row for row in base}
    added_ids = (origins.keys() | study.conditions.keys()) - known.keys()
    for condition in added_ids:
        name = condition.replace("_", " ").capitalize()
        known[condition] = Condition(condition, name, name, is_flag=condition in study.cohort_conditions)
    for condition, override in study.conditions.items():
        known[condition] = _apply_override(known[condition], override)
    selected = [row for _, definition in sorted(known.items()) if (row := _apply_selection(definition, study))]
    # Conditions of a set are counted in SQL, once those without records are removed.
    if (count := sum(not (row.is_flag or row.is_from_set) for row in selected)) > MAX_CONDITIONS:
        raise LimitError(
            f"The study has {count:,} conditions; the limit is {MAX_CONDITIONS:,}. "
            "Check that each list's `condition` column holds conditions."
        )
    problems = [
        *_validate_added_ids([row.condition for row in selected if row.condition in added_ids], study, origins),
        *_validate_references(study, known),
        *_validate_unique_names(selected),
    ]
    if not problems and not any(row.is_studied for row in selected):
        problems.append("No conditions are left to study. See `drop_conditions` and `only_conditions`.")
    if problems:
        raise CodelistError(*problems)
    return selected


def find_builtin_id(name: str) -> str | None:
    """Return the built-in condition with this id or full name, ignoring case, spaces and punctuation."""
    return _index_builtin_ids("condition", "name").get(get_name_key(name))


def suggest_condition(condition: str, known: Iterable[str]) -> str:
    """Return a sentence that suggests the nearest known id, or an empty string."""
    nearest = _find_similar_builtin(condition) or next(iter(get_close_matches(condition, list(known), n=1)), None)
    return f" Did you mean `{nearest}`?" if nearest not in (None, condition) else ""


def get_name_key(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


@cache
def _index_builtin_ids(*fields: str) -> dict[str, str]:
    return {get_name_key(getattr(row, field)): row.condition for row in load_builtin_conditions() for field in fields}


def _find_similar_builtin(condition: str) -> str | None:
    ids = _index_builtin_ids("condition", "name", "short_name") | _ALIASES
    key = get_name_key(condition)
    # Abbreviations often differ by one letter, so they must be equal.
    nearest = get_close_matches(key, ids, n=1, cutoff=0.8 if len(key) > 4 else 1)
    return ids[nearest[0]] if nearest else None


def _apply_override(row: Condition, override: ConditionOverride) -> Condition:
    fields = override.model_dump(exclude_none=True, exclude={"recurrence_days"})
    if override.name:
        fields.setdefault("short_name", override.name)
    if override.sex == "both":
        fields["sex"] = None
    if days := override.recurrence_days:
        fields["recurrence_min_days"], fields["recurrence_max_days"] = (None, None) if days == "off" else days
    if override.body_system:
        # `digestive` joins the built-in `Digestive` instead of splitting its share.
        spellings = {row.body_system.lower(): row.body_system for row in load_builtin_conditions() if row.body_system}
        fields["body_system"] = spellings.get(override.body_system.lower(), override.body_system)
    return row._replace(**fields)


def _apply_selection(row: Condition, study: CodeSettings) -> Condition | None:
    """A dropped condition remains as a flag if it defines the cohort or is a built-in flag."""
    defines_cohort = row.condition in study.cohort_conditions
    is_listed = not study.only_conditions or row.condition in study.only_conditions
    is_dropped = row.condition in study.drop_conditions
    is_builtin_flag = any(
        builtin.is_flag and builtin.condition == row.condition for builtin in load_builtin_conditions()
    )
    if is_dropped and not (defines_cohort or is_builtin_flag):
        return None
    is_flag = row.is_flag or is_dropped or (is_builtin_flag and not is_listed)
    return row._replace(
        body_system=None if is_flag else row.body_system or "Other",
        is_flag=is_flag,
        is_studied=is_listed and not is_flag,
        defines_cohort=defines_cohort,
    )


def _validate_added_ids(added_ids: list[str], study: CodeSettings, origins: Mapping[str, str]) -> Iterator[str]:
    for condition in added_ids:
        override = study.conditions.get(condition)
        if override is None and (nearest := _find_similar_builtin(condition)):
            yield (
                f"{origins[condition]} names the condition `{condition}`. Did you mean `{nearest}`? "
                f"If it is a new condition, declare it in the study file: `conditions: {{{condition}: {{}}}}`."
            )
        elif override is not None and condition not in origins and not override.name:
            yield (
                f"Setting `conditions`: `{condition}` is not a known condition and no list names it."
                f"{suggest_condition(condition, origins)} To add it for `condition_events`, set its `name`."
            )


def _validate_references(study: CodeSettings, known: Mapping[str, Condition]) -> Iterator[str]:
    references = {
        "cohort": study.cohort_conditions,
        "drop_conditions": study.drop_conditions,
        "only_conditions": study.only_conditions,
    }
    for setting, conditions in references.items():
        for condition in conditions:
            if condition not in known:
                suggestion = "" if study.condition_set else suggest_condition(condition, [*known, EVERYONE])
                yield (
                    f"Setting `{setting}`: no condition or code list is called `{condition}`.{suggestion} "
                    "`mltc codes` lists them."
                )


def _validate_unique_names(conditions: list[Condition]) -> Iterator[str]:
    """Results and `condition_events` must distinguish any two conditions."""
    first_ids: dict[tuple[str, str], str] = {}
    for row in conditions:
        if row.condition in _RESERVED_IDS:
            yield f"`{row.condition}` cannot be a condition id: it is {_RESERVED_IDS[row.condition]}."
        for field, value in (("id", row.condition), ("name", row.name)):
            first_id = first_ids.setdefault((field, get_name_key(value)), row.condition)
            if first_id != row.condition:
                yield f"`{first_id}` and `{row.condition}` have the same {field}, ignoring case and punctuation."
                break
