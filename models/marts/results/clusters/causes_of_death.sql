with

memberships as (select * from {{ ref('mltc_trajectories', 'cluster_members') }}),

deaths as (
    select
        patient_id,
        coalesce(cause_chapter, 'unknown') as chapter
    from {{ ref('mltc_trajectories', 'cohort') }}
    where has_died
),

chapters as (
    select chapter, name as chapter_name from {{ ref('mltc_trajectories', 'icd10_chapters') }}
    union all
    select 'unknown' as chapter, 'No ICD-10 cause recorded' as chapter_name
),

-- A null stratum and cluster denote the whole cohort.
populations as (
    select null as stratum, null as cluster
    union all
    select stratum, cluster from {{ ref('mltc_trajectories', 'clusters') }}
),

population_deaths as (
    select null as stratum, null as cluster, chapter from deaths
    union all
    select memberships.stratum, memberships.cluster, deaths.chapter from deaths
    inner join memberships on deaths.patient_id = memberships.patient_id
)

select
    populations.stratum,
    populations.cluster,
    chapters.chapter,
    chapters.chapter_name,
    count(population_deaths.chapter) as n_deaths,
    {{ compute_percent('n_deaths', 'sum(n_deaths) over (partition by populations.stratum, populations.cluster)') }}
        as percent
from populations
cross join chapters
left join population_deaths
    on
        populations.stratum is not distinct from population_deaths.stratum
        and populations.cluster is not distinct from population_deaths.cluster
        and chapters.chapter = population_deaths.chapter
where (select inputs.has_causes from {{ ref('mltc_trajectories', 'available_inputs') }} as inputs)
group by populations.stratum, populations.cluster, chapters.chapter, chapters.chapter_name
