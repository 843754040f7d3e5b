with

clusters as (select * from {{ ref('mltc_trajectories', 'clusters') }}),

strata as (select * from {{ ref('mltc_trajectories', 'int_strata_numbered') }}),

totals as (
    select
        stratum,
        cluster,
        cast(sum(n_leaving) as bigint) as n_patients,
        cast(sum(n_deaths) as bigint) as n_deaths,
        {{ convert_to_years('sum(day_count * n_leaving)') }} as person_years
    from {{ ref('mltc_trajectories', 'survival_days') }}
    group by stratum, cluster
)

select
    totals.stratum,
    strata.stratum_name,
    totals.cluster,
    clusters.cluster_name,
    totals.n_patients,
    totals.n_deaths,
    totals.person_years,
    {{ select_mortality_columns('totals.n_deaths', 'totals.person_years') }}
from totals
inner join strata on totals.stratum = strata.stratum
inner join clusters on totals.stratum = clusters.stratum and totals.cluster = clusters.cluster
order by strata.stratum_number, totals.cluster
