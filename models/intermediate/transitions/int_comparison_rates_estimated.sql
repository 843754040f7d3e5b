with

condition_time as (
    select * from {{ ref('mltc_trajectories', 'int_condition_time_summed') }}
    where {{ is_at_level('age_sex') }} and stratum_number <= 0
),

outcomes as ({{ select_outcomes() }}),

cells as (
    select
        condition_number,
        sum(if(stratum_number = 0, event_count, 0)) as cohort_events,
        sum(if(stratum_number = 0, at_risk_days, 0)) as cohort_days,
        sum(if(stratum_number = -1, event_count, 0)) as comparison_events,
        sum(if(stratum_number = -1, at_risk_days, 0)) as comparison_days
    from condition_time
    group by condition_number, {{ clear_cell_fields(['is_comparison']) }}
),

estimates as (
    select
        condition_number,
        cast(sum(cohort_events) as bigint) as n_cohort_events,
        {{ convert_to_years('sum(cohort_days)') }} as cohort_person_years,
        cast(sum(comparison_events) as bigint) as n_comparison_events,
        {{ convert_to_years('sum(comparison_days)') }} as comparison_person_years,
        {{ estimate_rate_ratio('cohort_events', 'cohort_days', 'comparison_events', 'comparison_days') }} as ratio
    from cells
    group by condition_number
    having sum(comparison_days) > 0
)

select
    outcomes.condition as outcome,
    outcomes.name as outcome_name,
    estimates.* exclude (condition_number, ratio),
    estimates.ratio.expected as expected_events,
    {{ select_rate_ratio('estimates.ratio') }}
from estimates
inner join outcomes on estimates.condition_number = outcomes.condition_number
