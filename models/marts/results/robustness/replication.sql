with

settings as (select * from {{ ref('mltc_trajectories', 'settings') }}),

candidates as (select * from {{ ref('mltc_trajectories', 'int_replication_patient_counts') }}),

allowed_steps as (select * from {{ ref('mltc_trajectories', 'int_steps_allowed') }} where resample = 0),

kept as (select * from {{ ref('mltc_trajectories', 'int_trajectories_selected') }} where resample = 0),

strata as (select * from {{ ref('mltc_trajectories', 'int_strata_numbered') }}),

conditions as (select * from {{ select_conditions_with_death() }}),

-- One row per position, with the step that leaves it. The last position has no step.
positions as (
    select
        stratum,
        stratum_number,
        conditions,
        generate_subscripts(conditions, 1) as position,
        unnest(conditions) as condition,
        unnest(condition_numbers) as from_number,
        unnest(condition_numbers[2:]) as to_number
    from candidates
),

steps as (
    select
        positions.*,
        coalesce(origins.name, positions.condition) as condition_name,
        origins.name || ' → ' || targets.name as step_name,
        forward.from_number is not null as is_allowed,
        coalesce(forward.association, backward.association) as association
    from positions
    left join conditions as origins on positions.condition = origins.condition
    left join conditions as targets on positions.to_number = targets.condition_number
    left join allowed_steps as forward using (stratum_number, from_number, to_number)
    left join allowed_steps as backward
        on
            positions.stratum_number = backward.stratum_number
            and positions.from_number = backward.to_number
            and positions.to_number = backward.from_number
),

summaries as (
    select
        stratum,
        conditions,
        string_agg(condition_name, ' → ' order by position) as trajectory_name,
        count(association) as significant_step_count,
        count(*) filter (where is_allowed) as replicated_step_count,
        bool_or(association = 'inverse') is true as has_inverse_step,
        arg_min(condition_name, position) filter (where from_number is null) as missing_condition,
        arg_min(step_name, position) filter (where association is null) as nonsignificant_step,
        arg_min(step_name, position) filter (where not is_allowed) as reversed_step
    from steps
    group by stratum, conditions
),

verdicts as (
    select
        candidates.*,
        summaries.* exclude (stratum, conditions),
        if(settings.trajectory_steps = 'pairs', 'pair', 'transition') as step_kind,
        case
            when candidates.stratum_number is null then 'no_such_stratum'
            when summaries.missing_condition is not null then 'no_such_condition'
            when summaries.nonsignificant_step is not null then 'step_not_significant'
            when summaries.reversed_step is not null then 'step_reversed'
            when candidates.n_patients < settings.min_trajectory_patients then 'too_few_patients'
            else 'replicated'
        end as outcome
    from candidates
    cross join settings
    inner join summaries using (stratum, conditions)
)

select
    verdicts.source,
    verdicts.stratum,
    coalesce(strata.stratum_name, verdicts.stratum) as stratum_name,
    {% for position in get_trajectory_positions() %}
        verdicts.conditions[{{ position }}] as condition_{{ position }},
    {% endfor %}
    verdicts.trajectory_name,
    verdicts.n_patients_in_source,
    verdicts.n_patients,
    len(verdicts.conditions) - 1 as step_count,
    {% for column in ['significant_step_count', 'replicated_step_count', 'has_inverse_step'] %}
        case when verdicts.n_patients is not null then verdicts.{{ column }} end as {{ column }},
    {% endfor %}
    case when verdicts.n_patients is not null then verdicts.outcome = 'replicated' end as is_replicated,
    verdicts.outcome,
    case verdicts.outcome
        when 'no_such_stratum' then 'This study has no one in a stratum of that name.'
        when 'no_such_condition' then verdicts.missing_condition || ' is not a condition in this study.'
        when 'step_not_significant'
            then verdicts.nonsignificant_step || ' is not a significant ' || verdicts.step_kind || ' here.'
        when 'step_reversed' then verdicts.reversed_step || ' runs the other way here.'
        when 'too_few_patients' then 'Every step holds, but too few people follow it.'
        else 'Every step holds, and enough people follow it.'
    end as reason,
    kept.trajectory_id
from verdicts
left join strata on verdicts.stratum = strata.stratum
left join kept on verdicts.stratum_number = kept.stratum_number and verdicts.conditions = kept.conditions
order by strata.stratum_number asc, verdicts.stratum asc, verdicts.n_patients_in_source desc, verdicts.conditions asc
