with

settings as (select * from {{ ref('mltc_trajectories', 'settings') }}),

counts as (
    select
        coalesce(sex, 'unknown') as sex,
        least(condition_count, 6) as condition_count,
        count(*) as n_patients
    from {{ ref('mltc_trajectories', 'cohort') }}
    group by all
),

sexes as (
    select sex from counts
    union
    select unnest(['all', 'male', 'female']) as sex
),

bands as (
    select
        sexes.sex,
        numbers.condition_count,
        cast(coalesce(sum(counts.n_patients), 0) as bigint) as n_patients
    from sexes
    cross join range(7) as numbers (condition_count)
    left join counts on sexes.sex in (counts.sex, 'all') and numbers.condition_count = counts.condition_count
    where numbers.condition_count > 0 or (select min_condition_count = 0 from settings)
    group by all
)

select
    sex,
    condition_count || if(condition_count = 6, '+', '') as conditions,
    n_patients,
    {{ compute_percent('n_patients', 'sum(n_patients) over (partition by sex)') }} as percent
from bands
