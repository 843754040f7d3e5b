"""The parameters of a planted population, and the true rates and effects that they determine."""

from dataclasses import dataclass, field
from itertools import batched, pairwise
from math import ceil, inf
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mltc.errors import SettingError

DEATH = "death"
CONFOUNDER = "smoking"
COHORT_CONDITION = "diabetes"
REFERENCE_AGE = 55
REFERENCE_YEAR = 2010

# First diagnoses per 1,000 person-years at REFERENCE_AGE, and the increase in the log rate per year of age.
# The values are invented, at the order of magnitude of primary care populations with high morbidity.
_BASELINE_RATES = {
    "hypertension": (14, 0.045), "mental_illness": (11, -0.005), "reflux_disorders": (9, 0.02),
    "chronic_arthritis": (9, 0.045), "chronic_pain_conditions": (8, 0.015), "diabetes": (8, 0.035),
    "anaemia": (7, 0.025), "chronic_airway_diseases": (7, 0.015), "cancer": (6, 0.05),
    "hearing_loss": (6, 0.035), "chronic_kidney_disease": (5, 0.06), "insomnia": (5, 0.01),
    "thyroid_disorders": (4.5, 0.02), "coronary_heart_disease": (4.5, 0.05), "neuropathic_pain": (4.5, 0.02),
    "cardiac_arrhythmias": (4, 0.055), "chronic_constipation": (4, 0.03), "dysphagia": (3.5, 0.03),
    "visual_impairment": (3, 0.04), "psoriasis": (3, 0.005), "osteoporosis": (3, 0.055), "stroke": (2.5, 0.055),
    "chronic_diarrhoea": (2.5, 0.015), "heart_failure": (2, 0.06), "epilepsy": (2, 0.005),
    "peripheral_vascular_disease": (2, 0.045), "chronic_pneumonia": (1.5, 0.045), "dementia": (1, 0.07),
    "barretts_oesophagus": (1, 0.03), "inflammatory_bowel_disease": (1, 0.005), "bronchiectasis": (0.7, 0.035),
    "cirrhosis": (0.6, 0.02), "parkinsons": (0.5, 0.06), "interstitial_lung_disease": (0.4, 0.05),
    "multiple_sclerosis": (0.2, -0.005), "cerebral_palsy": (0.1, -0.02), "addisons_disease": (0.1, 0.005),
    "tourette": (0.05, -0.03), "menopausal_and_perimenopausal": (10, 0.01), "polycystic_ovary_syndrome": (0.4, -0.05),
}  # fmt: skip
_FEMALE_ONLY = ("menopausal_and_perimenopausal", "polycystic_ovary_syndrome")
BUILTIN_CONDITION_COUNT = len(_BASELINE_RATES)
# Raises a built-in condition in a planted effect to a rate at which 13,000 patients can show the effect.
_MIN_PLANTED_RATE = 0.003

# The last category number of each letter in ICD-10 chapters I to XIV and XVII. Not every number is assigned.
_LAST_CATEGORIES = dict.fromkeys("abcfgijlmnq", 99) | {"d": 89, "e": 90, "h": 95, "k": 93}
_CATEGORIES = sorted(
    f"{letter}{number:02}"
    for letter, last in _LAST_CATEGORIES.items()
    for number in range(last + 1)
    if (letter, number) != ("d", 49)
)
# The sum of the categories' rates per person-year that gives about 15 diagnoses a patient.
_TOTAL_CATEGORY_RATE = 0.385
_WINDOW_YEARS = (0, 1, 5, inf)


@dataclass(frozen=True, kw_only=True)
class PlantedParameters:
    """What to simulate. Each optional effect is absent at its default."""

    patient_count: int = 13_000
    seed: int = 0
    transition_count: int = 20
    """Planted transitions, in chains A -> B -> C that share no condition. 0 gives a null population."""
    condition_count: int = BUILTIN_CONDITION_COUNT
    """Up to 40, the commonest built-in conditions. Above 40, three-character ICD-10 categories."""
    rate_ratio_range: tuple[float, float] = (2.5, 4.5)
    frailty_sd: float = 0.6
    """The SD of the log of each patient's unobserved tendency to be diagnosed."""
    frailty_loading_spread: float = 0
    """Each condition's rate follows frailty to a power drawn from 1 ± this value."""
    window_ratios: tuple[float, float, float] | None = None
    """The ratios of `fading_transition` up to 1 year, 1 to 5 years and over 5 years after A."""
    three_way_ratio: float = 1
    """An extra ratio for C after A then B, in `three_way_chain`."""
    death_ratio: float = 1
    """The ratio of death after the last condition of the first chain."""
    confounder_ratio: float = 1
    """The ratio of both conditions of `confounded_pair` in patients whose `smoking` column is `yes`."""
    cohort_ratios: tuple[float, ...] = ()
    """After a diagnosis of diabetes, the ratios of as many conditions that are in no chain."""
    cohort_death_ratio: float = 1
    """The ratio of death after a diagnosis of diabetes."""
    cohort_interaction_ratio: float = 1
    """An extra ratio for `cohort_transition` after a diagnosis of diabetes."""

    def __post_init__(self) -> None:
        has_effect_on_transition = self.window_ratios or self.cohort_interaction_ratio != 1 or self.death_ratio != 1
        checks = {
            f"seed must be 0 or more; got {self.seed}.": self.seed >= 0,
            f"the transition count must be 0 or more; got {self.transition_count}.": self.transition_count >= 0,
            f"the condition count must be from 2 to {len(_CATEGORIES):,}; got {self.condition_count}.": (
                2 <= self.condition_count <= len(_CATEGORIES)
            ),
            "window_ratios, death_ratio and cohort_interaction_ratio require a transition.": (
                self.transition_count >= 1 or not has_effect_on_transition
            ),
            "three_way_ratio requires two transitions.": self.transition_count >= 2 or self.three_way_ratio == 1,
            f"cohort effects require condition_count={BUILTIN_CONDITION_COUNT}.": (
                self.condition_count == BUILTIN_CONDITION_COUNT or not self.has_cohort
            ),
        }
        if problems := [problem for problem, is_valid in checks.items() if not is_valid]:
            raise SettingError(*problems)

    @property
    def has_cohort(self) -> bool:
        return bool(self.cohort_ratios) or self.cohort_death_ratio != 1 or self.cohort_interaction_ratio != 1

    @property
    def uses_categories(self) -> bool:
        return self.condition_count > BUILTIN_CONDITION_COUNT


class HazardShape(NamedTuple):
    """How a rate varies. Slopes are increases in the log rate per year; `male_ratio` is against females."""

    age_slope: float
    year_slope: float
    male_ratio: float
    frailty_loading: float


class Effect(NamedTuple):
    """Multiplies a rate by `ratio` once all of `exposures` are present, for `years` after the last of them."""

    exposures: tuple[str, ...]
    ratio: float
    years: tuple[float, float] = (0, inf)
    is_ordered: bool = False


@dataclass
class Outcome:
    """A condition or death. `rate` is per person-year, for a female at REFERENCE_AGE in REFERENCE_YEAR."""

    rate: float
    shape: HazardShape
    effects: list[Effect] = field(default_factory=list)


class Transition(NamedTuple):
    """A row of truth.csv. A fading transition has the ratio of its first window."""

    from_condition: str
    to_condition: str
    rate_ratio: float
    chain: int


@dataclass
class PlantedTruth:
    outcomes: dict[str, Outcome]
    """By condition id, each after its exposures, with death last."""
    chains: list[tuple[str, ...]]
    transitions: list[Transition]
    cohort_ratios: dict[str, float]
    """The planted ratios of the cohort against the rest, by outcome."""
    confounded_pair: tuple[str, ...] = ()
    fading_transition: Transition | None = None
    three_way_chain: tuple[str, ...] = ()
    cohort_transition: Transition | None = None
    """Its B, and the C after it, also have a raised rate in the cohort."""


def derive_truth(parameters: PlantedParameters) -> PlantedTruth:
    """The truth depends on the seed, but not on `patient_count`."""
    rng = np.random.default_rng(parameters.seed)
    outcomes = _draw_baseline_outcomes(rng, parameters)
    confounded_count = 2 * (parameters.confounder_ratio != 1)
    chained_count = parameters.transition_count + ceil(parameters.transition_count / 2)
    selected = _select_conditions(
        rng, parameters, outcomes, chained_count + confounded_count + len(parameters.cohort_ratios)
    )
    chains = list(batched(selected[:chained_count], 3, strict=False))
    transitions = [
        Transition(first, second, round(rng.uniform(*parameters.rate_ratio_range), 2), number)
        for number, chain in enumerate(chains, 1)
        for first, second in pairwise(chain)
    ]
    cohort_ratios = dict(zip(selected[chained_count + confounded_count :], parameters.cohort_ratios, strict=True))
    order = [COHORT_CONDITION] * parameters.has_cohort + selected + list(outcomes)
    truth = PlantedTruth(
        outcomes={name: outcomes[name] for name in order} | {DEATH: Outcome(0.004, HazardShape(0.09, -0.01, 1.4, 0.5))},
        chains=chains,
        transitions=transitions,
        cohort_ratios=cohort_ratios,
        confounded_pair=tuple(selected[chained_count : chained_count + confounded_count]),
    )
    _add_transition_effects(truth, parameters)
    _add_cohort_effects(truth, parameters)
    for condition in truth.confounded_pair:
        truth.outcomes[condition].effects.append(Effect((CONFOUNDER,), parameters.confounder_ratio))
    return truth


def _draw_baseline_outcomes(rng: Generator, parameters: PlantedParameters) -> dict[str, Outcome]:
    """The conditions, by descending rate except that female-only ones come last."""
    count = parameters.condition_count
    shapes = [
        HazardShape(
            age_slope,
            year_slope=rng.uniform(-0.01, 0.03),
            male_ratio=float(np.exp(rng.uniform(-0.4, 0.4))),
            frailty_loading=1 + parameters.frailty_loading_spread * rng.uniform(-1, 1),
        )
        for _, age_slope in _BASELINE_RATES.values()
    ]
    if parameters.uses_categories:
        weights = np.sort(rng.lognormal(sigma=1.1, size=count))[::-1]
        rates = _TOTAL_CATEGORY_RATE * weights / weights.sum()
        # Sharing shapes lets the simulation integrate each patient's hazard once per shape, not per category.
        return {
            name: Outcome(rates[index], shapes[index % len(shapes)])
            for index, name in enumerate(rng.choice(_CATEGORIES, count, replace=False).tolist())
        }
    return {
        name: Outcome(rate / 1000, shape._replace(male_ratio=0) if name in _FEMALE_ONLY else shape)
        for (name, (rate, _)), shape in zip(_BASELINE_RATES.items(), shapes[:count], strict=False)
    }


def _select_conditions(
    rng: Generator, parameters: PlantedParameters, outcomes: dict[str, Outcome], count: int
) -> list[str]:
    """The `count` commonest conditions that can carry an effect, shuffled."""
    reserved = {*_FEMALE_ONLY, *[COHORT_CONDITION] * parameters.has_cohort}
    candidates = [name for name in outcomes if name not in reserved]
    if count > len(candidates):
        raise SettingError(
            f"{parameters.transition_count} transitions and the other effects require {count} conditions; "
            f"{len(candidates)} are available. Lower the transition count or raise the condition count."
        )
    if not parameters.uses_categories:
        for name in candidates[:count]:
            outcomes[name].rate = max(outcomes[name].rate, _MIN_PLANTED_RATE)
    return [candidates[index] for index in rng.permutation(count)]


def _add_transition_effects(truth: PlantedTruth, parameters: PlantedParameters) -> None:
    if parameters.death_ratio != 1:
        truth.transitions.append(Transition(truth.chains[0][-1], DEATH, parameters.death_ratio, 1))
    if parameters.window_ratios:
        truth.fading_transition = truth.transitions[0]._replace(rate_ratio=parameters.window_ratios[0])
        truth.transitions[0] = truth.fading_transition
    for transition in truth.transitions:
        exposures, effects = (transition.from_condition,), truth.outcomes[transition.to_condition].effects
        if parameters.window_ratios and transition is truth.fading_transition:
            windows = zip(parameters.window_ratios, pairwise(_WINDOW_YEARS), strict=True)
            effects.extend(Effect(exposures, ratio, years) for ratio, years in windows)
        else:
            effects.append(Effect(exposures, transition.rate_ratio))
    if parameters.three_way_ratio != 1:
        truth.three_way_chain = truth.chains[parameters.transition_count // 2 - 1]
        first, second, third = truth.three_way_chain
        truth.outcomes[third].effects.append(Effect((first, second), parameters.three_way_ratio, is_ordered=True))


def _add_cohort_effects(truth: PlantedTruth, parameters: PlantedParameters) -> None:
    if not parameters.has_cohort:
        return
    # If membership followed frailty, every outcome would truly be commoner in the cohort.
    cohort = truth.outcomes[COHORT_CONDITION]
    cohort.shape = cohort.shape._replace(frailty_loading=0)
    if parameters.cohort_death_ratio != 1:
        truth.cohort_ratios[DEATH] = parameters.cohort_death_ratio
    for outcome, ratio in truth.cohort_ratios.items():
        truth.outcomes[outcome].effects.append(Effect((COHORT_CONDITION,), ratio))
    if parameters.cohort_interaction_ratio != 1:
        truth.cohort_transition = transition = truth.transitions[(len(truth.chains) - 1) // 2 * 2]
        effect = Effect((COHORT_CONDITION, transition.from_condition), parameters.cohort_interaction_ratio)
        truth.outcomes[transition.to_condition].effects.append(effect)
