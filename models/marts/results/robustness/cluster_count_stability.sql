with

strata as (select * from {{ ref('mltc_trajectories', 'int_strata_numbered') }}),

clusterings as (select * from {{ ref('mltc_trajectories', 'int_strata_clustered') }}),

resamples as (
    select
        resamples as resample_count,
        unnest(generate_series(0, resamples)) as resample
    from {{ ref('mltc_trajectories', 'settings') }}
    where resamples > 0
)

select
    strata.stratum,
    strata.stratum_name,
    coalesce(clusterings.cluster_count, 0) as cluster_count,
    bool_or(resamples.resample = 0) as is_chosen,
    resamples.resample_count,
    count(*) filter (where resamples.resample > 0) as win_count,
    {{ compute_percent('win_count', 'resamples.resample_count') }} as win_percent
from strata
cross join resamples
left join clusterings using (stratum_number, resample)
group by
    strata.stratum_number, strata.stratum, strata.stratum_name, clusterings.cluster_count, resamples.resample_count
order by strata.stratum_number, cluster_count
