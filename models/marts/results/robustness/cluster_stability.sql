with

settings as (select * from {{ ref('mltc_trajectories', 'settings') }}),

clusters as (select * from {{ ref('mltc_trajectories', 'clusters') }}),

strata as (select * from {{ ref('mltc_trajectories', 'int_strata_numbered') }}),

shared_trajectories as (
    select
        stratum,
        resample,
        cluster,
        resampled_cluster,
        count(*) as shared_count
    from {{ ref('mltc_trajectories', 'int_trajectories_recurring') }}
    -- With pairs, one order represents its set of conditions. With transitions, each order is a trajectory.
    where is_same_order or (select settings.trajectory_steps = 'pairs' from settings)
    group by all
),

-- Hennig's cluster-wise stability: clusters are compared on the trajectories that both runs keep.
jaccards as (
    select
        *,
        shared_count / (
            sum(shared_count) over (partition by stratum, resample, cluster)
            + sum(shared_count) over (partition by stratum, resample, resampled_cluster)
            - shared_count
        ) as jaccard
    from shared_trajectories
),

best_matches as (
    select
        stratum,
        cluster,
        resample,
        max(jaccard) as jaccard,
        sum(shared_count) as recurring_count
    from jaccards
    group by all
),

totals as (
    select
        stratum,
        cluster,
        {{ compute_exact_sum('jaccard') }} as summed_jaccard,
        count(*) filter (where jaccard >= 0.75) as recovered_count,
        count(*) filter (where jaccard > 0.5) as undissolved_count,
        sum(recurring_count) as recurring_count
    from best_matches
    group by all
),

silhouettes as (
    select
        stratum,
        cluster,
        {{ compute_exact_sum('silhouette') }} / count(*) as mean_silhouette
    from {{ ref('mltc_trajectories', 'trajectories') }}
    group by stratum, cluster
)

select
    clusters.stratum,
    strata.stratum_name,
    clusters.cluster,
    clusters.cluster_name,
    clusters.trajectory_count,
    settings.resamples as resample_count,
    coalesce(totals.summed_jaccard, 0) / settings.resamples as mean_jaccard,
    case when count(*) over (partition by clusters.stratum) > 1 then mean_jaccard >= 0.75 end as is_stable,
    {{ compute_percent('coalesce(totals.recovered_count, 0)', 'settings.resamples') }} as recovered_percent,
    {{ compute_percent('settings.resamples - coalesce(totals.undissolved_count, 0)', 'settings.resamples') }}
        as dissolved_percent,
    {{ compute_percent('coalesce(totals.recurring_count, 0)', 'settings.resamples * clusters.trajectory_count') }}
        as trajectories_kept_percent,
    silhouettes.mean_silhouette
from clusters
cross join settings
inner join strata on clusters.stratum = strata.stratum
inner join silhouettes on clusters.stratum = silhouettes.stratum and clusters.cluster = silhouettes.cluster
left join totals on clusters.stratum = totals.stratum and clusters.cluster = totals.cluster
where settings.resamples > 0
order by strata.stratum_number, clusters.cluster
