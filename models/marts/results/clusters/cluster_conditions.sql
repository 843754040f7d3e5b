with

conditions as (select * from {{ ref('mltc_trajectories', 'conditions') }}),

slots as (
    select
        stratum,
        cluster,
        count(*) over (partition by stratum, cluster) as cluster_size,
        unnest(conditions) as condition
    from {{ ref('mltc_trajectories', 'int_trajectories_clustered') }}
    where resample = 0
)

select
    slots.stratum,
    slots.cluster,
    slots.condition,
    conditions.name as condition_name,
    conditions.body_system,
    count(*) as trajectory_count,
    {{ compute_percent('count(*)', 'any_value(slots.cluster_size)') }} as percent
from slots
inner join conditions on slots.condition = conditions.condition
group by all
