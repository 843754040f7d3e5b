with

settings as (select * from {{ ref('mltc_trajectories', 'settings') }} where resamples > 0),

trajectories as (select * from {{ ref('mltc_trajectories', 'trajectories') }}),

strata as (select * from {{ ref('mltc_trajectories', 'int_strata_numbered') }}),

recurrences as (
    select
        trajectory_id,
        count(*) filter (where is_same_order) as same_order_count,
        count(distinct resample) as any_order_count
    from {{ ref('mltc_trajectories', 'int_trajectories_recurring') }}
    group by trajectory_id
)

select
    trajectories.stratum,
    strata.stratum_name,
    trajectories.trajectory_id,
    {% for position in get_trajectory_positions() %}
        trajectories.condition_{{ position }},
    {% endfor %}
    trajectories.trajectory_name,
    trajectories.has_inverse_step,
    trajectories.cluster,
    settings.resamples as resample_count,
    {{ compute_percent('coalesce(recurrences.same_order_count, 0)', 'settings.resamples') }} as kept_percent,
    {{ compute_percent('coalesce(recurrences.any_order_count, 0)', 'settings.resamples') }} as kept_in_any_order_percent
from trajectories
cross join settings
inner join strata on trajectories.stratum = strata.stratum
left join recurrences on trajectories.trajectory_id = recurrences.trajectory_id
order by trajectories.trajectory_id
