with

allowed_steps as (select * from {{ ref('mltc_trajectories', 'int_steps_allowed') }}),

steps as (
    select
        resample,
        stratum_number,
        stratum,
        cluster,
        n_patients,
        unnest(conditions[:-2]) as from_condition,
        unnest(conditions[2:]) as to_condition,
        {{ unnest_steps('condition_numbers') }}
    from {{ ref('mltc_trajectories', 'int_trajectories_clustered') }}
    where resample = 0
)

select
    steps.stratum,
    steps.cluster,
    steps.from_condition,
    steps.to_condition,
    allowed_steps.association,
    allowed_steps.is_directed,
    count(*) as trajectory_count,
    cast(sum(steps.n_patients) as bigint) as n_patients_summed
from steps
inner join allowed_steps using (resample, stratum_number, from_number, to_number)
group by all
