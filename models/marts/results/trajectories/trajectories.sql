{% set length = get_trajectory_length() %}

with

trajectories as (select * from {{ ref('mltc_trajectories', 'int_trajectories_clustered') }} where resample = 0),

allowed_steps as (select * from {{ ref('mltc_trajectories', 'int_steps_allowed') }} where resample = 0),

pairs as (select * from {{ ref('mltc_trajectories', 'int_pairs_tested') }} where resample = 0 and is_significant),

pooled_transitions as (
    select * from {{ ref('mltc_trajectories', 'int_transitions_tested') }}
    where resample = 0 and stratum_number = 0 and is_significant
),

prefix_ratios as (select * from {{ ref('mltc_trajectories', 'int_prefix_rate_ratios_estimated') }}),

patients as materialized (
    select
        selected_patients.patient_number,
        cohort.has_died,
        cohort.has_long_stay
    from {{ ref('mltc_trajectories', 'cohort') }} as cohort
    inner join {{ ref('mltc_trajectories', 'int_patients_selected') }} as selected_patients using (patient_id)
),

outcomes as (
    select
        followers.trajectory_id,
        count(*) as n_patients,
        {% for step in get_trajectory_positions()[:-1] %}
            {{ 'median(followers.step_%d_days)' % step if step < length else 'cast(null as double)' }}
                as step_{{ step }}_days,
        {% endfor %}
        {{ count_known('patients.has_died') }} as n_deaths,
        {{ count_known('patients.has_long_stay') }} as n_long_stay
    from {{ select_trajectory_followers() }} as followers
    inner join patients on followers.patient_number = patients.patient_number
    group by followers.trajectory_id
),

steps as (select trajectory_id, stratum_number, {{ unnest_steps('condition_numbers') }} from trajectories),

verdicts as (
    select
        steps.trajectory_id,
        bool_or(allowed_steps.association = 'inverse') as has_inverse_step,
        bool_and(pooled_transitions.is_significant is true) as is_supported,
        bool_and(
            steps.to_number = 0
            or (pairs.direction != if(steps.from_number < steps.to_number, 'b_to_a', 'a_to_b')) is true
        ) as has_significant_pairs
    from steps
    inner join allowed_steps using (stratum_number, from_number, to_number)
    left join pooled_transitions using (from_number, to_number)
    left join pairs
        on
            steps.stratum_number = pairs.stratum_number
            and least(steps.from_number, steps.to_number) = pairs.number_a
            and greatest(steps.from_number, steps.to_number) = pairs.number_b
    group by steps.trajectory_id
)

select
    trajectories.stratum,
    trajectories.trajectory_id,
    {% for position in get_trajectory_positions() %}
        trajectories.conditions[{{ position }}] as condition_{{ position }},
    {% endfor %}
    trajectories.trajectory_name,
    verdicts.has_inverse_step,
    verdicts.is_supported,
    verdicts.has_significant_pairs,
    outcomes.n_patients,
    trajectories.cluster,
    trajectories.silhouette,
    {% for step in get_trajectory_positions()[:-1] %}
        {{ convert_to_years('outcomes.step_%d_days' % step) }} as median_step_{{ step }}_years,
    {% endfor %}
    outcomes.n_deaths,
    {{ compute_percent('outcomes.n_deaths', 'outcomes.n_patients') }} as mortality_percent,
    outcomes.n_long_stay,
    {{ compute_percent('outcomes.n_long_stay', 'outcomes.n_patients') }} as long_stay_percent,
    prefix_ratios.prefix_rate_ratio,
    prefix_ratios.prefix_rate_ratio_low,
    prefix_ratios.prefix_rate_ratio_high
from trajectories
inner join outcomes using (trajectory_id)
inner join verdicts using (trajectory_id)
left join prefix_ratios using (trajectory_id)
