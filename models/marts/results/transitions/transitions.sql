with

estimates as (select * from {{ ref('mltc_trajectories', 'int_transitions_estimated') }} where resample = 0),

tests as (select * from {{ ref('mltc_trajectories', 'int_transitions_tested') }} where resample = 0),

settings as (select * from {{ ref('mltc_trajectories', 'settings') }}),

pairs as (select * from {{ ref('mltc_trajectories', 'int_transitions_screened') }}),

exposures as (select * from {{ ref('mltc_trajectories', 'int_exposures_dated') }}),

onsets as (select * from {{ ref('mltc_trajectories', 'int_outcomes_dated') }}),

periods as ({{ select_cohort_rows('int_risk_periods_weighted') }}),

outcomes as ({{ select_outcomes() }}),

strata as ({{ select_stratum_ids() }}),

stratum_gaps as (
    select
        periods.stratum_number,
        exposures.exposure_number as from_number,
        onsets.condition_number as to_number,
        list(onsets.onset_day - exposures.first_day) as gap_days
    from onsets
    inner join periods on onsets.patient_number = periods.patient_number and onsets.onset_day >= periods.start_day
    inner join exposures on onsets.patient_number = exposures.patient_number and onsets.onset_day >= exposures.exposed_day
    inner join pairs on exposures.exposure_number = pairs.exposure_number and onsets.condition_number = pairs.outcome_number
    group by all
),

gaps as (
    select
        if(is_pooled, 0, stratum_number) as stratum_number,
        from_number,
        to_number,
        list_median(flatten(list(gap_days))) as median_gap_days
    from stratum_gaps
    {{ join_pooling('stratum_number') }}
    group by all
)

select
    strata.stratum,
    from_conditions.condition as from_condition,
    to_conditions.condition as to_condition,
    from_conditions.name as from_condition_name,
    to_conditions.name as to_condition_name,
    estimates.n_events,
    estimates.ratio.expected as expected_events,
    {{ convert_to_years('estimates.exposed_days') }} as exposed_person_years,
    estimates.n_unexposed_events,
    {{ convert_to_years('estimates.unexposed_days') }} as unexposed_person_years,
    {{ select_rate_ratio('estimates.ratio') }},
    {{ get_finite_estimate('estimates.age_sex_ratio') }} as age_sex_rate_ratio,
    tests.p_value,
    tests.corrected_p,
    tests.is_tested,
    tests.is_significant,
    tests.is_significant and coalesce(reversed.is_significant, false) as is_bidirectional,
    {{ convert_to_years('gaps.median_gap_days') }} as median_gap_years,
    tests.heterogeneity_p,
    case
        when estimates.stratum_number = 0 and tests.is_significant and (select comparison_group from settings)
            then coalesce(comparison.n_events, 0)
    end as n_comparison_events,
    {{ select_rate_ratio('comparison.ratio', 'comparison_rate_ratio') }},
    tests.cohort_interaction_p,
    tests.is_stronger_in_cohort
from estimates
inner join tests using (stratum_number, from_number, to_number)
inner join gaps using (stratum_number, from_number, to_number)
inner join strata using (stratum_number)
inner join outcomes as from_conditions on estimates.from_number = from_conditions.condition_number
inner join outcomes as to_conditions on estimates.to_number = to_conditions.condition_number
left join estimates as comparison
    on
        estimates.from_number = comparison.from_number
        and estimates.to_number = comparison.to_number
        and estimates.stratum_number = 0
        and comparison.stratum_number = -1
        and tests.is_significant
left join tests as reversed
    on
        estimates.stratum_number = reversed.stratum_number
        and estimates.from_number = reversed.to_number
        and estimates.to_number = reversed.from_number
