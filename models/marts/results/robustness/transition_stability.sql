with

settings as (
    select * from {{ ref('mltc_trajectories', 'settings') }}
    where resamples > 0 and trajectory_steps = 'transitions'
),

strata as (select * from {{ ref('mltc_trajectories', 'int_strata_numbered') }}),

conditions as (select * from {{ select_conditions_with_death() }}),

recurrences as (
    select
        stratum_number,
        from_number,
        to_number,
        bool_or(resample = 0) as is_observed,
        count(*) filter (where resample > 0) as significant_count
    from {{ ref('mltc_trajectories', 'int_transitions_tested') }}
    where is_significant and stratum_number >= 0
    group by all
)

select
    coalesce(strata.stratum, 'all') as stratum,
    coalesce(strata.stratum_name, 'All') as stratum_name,
    origins.condition as from_condition,
    targets.condition as to_condition,
    origins.name as from_condition_name,
    targets.name as to_condition_name,
    recurrences.is_observed as is_significant,
    settings.resamples as resample_count,
    {{ compute_percent('recurrences.significant_count', 'settings.resamples') }} as significant_percent
from recurrences
cross join settings
inner join conditions as origins on recurrences.from_number = origins.condition_number
inner join conditions as targets on recurrences.to_number = targets.condition_number
left join strata on recurrences.stratum_number = strata.stratum_number
order by recurrences.stratum_number, origins.condition, targets.condition
