with

settings as (select * from {{ ref('mltc_trajectories', 'settings') }}),

strata as (select * from {{ ref('mltc_trajectories', 'int_strata_numbered') }}),

transitions as (select * from {{ ref('mltc_trajectories', 'int_transitions_tested') }} where is_significant),

pairs as (select * from {{ ref('mltc_trajectories', 'int_pairs_tested') }} where is_significant),

resamples as (select unnest(generate_series(0, resamples)) as resample from settings),

pair_steps as (
    select resample, stratum_number, number_a as from_number, number_b as to_number, association
    from pairs
    where direction != 'b_to_a'
    union all
    select resample, stratum_number, number_b as from_number, number_a as to_number, association
    from pairs
    where direction != 'a_to_b'
),

-- Death is in no pair, so a step to death is a transition even with `trajectory_steps: pairs`. It is then not resampled.
transition_steps as (
    select
        resamples.resample,
        strata.stratum_number,
        transitions.from_number,
        transitions.to_number,
        'positive' as association
    from settings
    cross join resamples
    cross join strata
    inner join transitions
        on
            transitions.resample = if(settings.trajectory_steps = 'transitions', resamples.resample, 0)
            and transitions.stratum_number = if({{ has_stratum_transitions() }}, strata.stratum_number, 0)
    where if(transitions.to_number = 0, settings.include_death_step, settings.trajectory_steps = 'transitions')
),

steps as (
    select * from pair_steps
    where (select settings.trajectory_steps = 'pairs' from settings)
    union all
    select * from transition_steps
)

select
    *,
    count(*) over (
        partition by resample, stratum_number, least(from_number, to_number), greatest(from_number, to_number)
    ) = 1 as is_directed
from steps
