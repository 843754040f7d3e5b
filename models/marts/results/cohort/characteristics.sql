with

inputs as (select * from {{ ref('mltc_trajectories', 'available_inputs') }}),

patients as (
    select
        condition_count,
        has_multimorbidity,
        has_physical_mental_multimorbidity,
        age_group,
        coalesce(sex, 'unknown') as sex,
        coalesce(ethnic_group, 'unknown') as ethnic_group,
        coalesce(cast(deprivation_quintile as text), 'unknown') as deprivation_quintile
    from {{ ref('mltc_trajectories', 'cohort') }}
),

categories as (
    select
        coalesce(sex, 'all') as sex,
        case
            when age_group is not null then 'age_group'
            when ethnic_group is not null then 'ethnic_group'
            when deprivation_quintile is not null then 'deprivation_quintile'
            else 'all'
        end as characteristic,
        coalesce(age_group, ethnic_group, deprivation_quintile, 'all') as category,
        count(*) as n_patients,
        avg(condition_count) as mean_conditions,
        {{ compute_exact_sd('condition_count') }} as sd_conditions,
        count(*) filter (where has_multimorbidity) as n_multimorbid,
        count(*) filter (where has_physical_mental_multimorbidity) as n_physical_mental
    from patients
    group by rollup (patients.sex), grouping sets ((), (age_group), (ethnic_group), (deprivation_quintile))  -- noqa
)

select
    sex,
    characteristic,
    category,
    n_patients,
    {{ compute_percent('n_patients', 'max(n_patients) over (partition by sex)') }} as percent,
    mean_conditions,
    sd_conditions,
    n_multimorbid,
    {{ compute_percent('n_multimorbid', 'n_patients') }} as multimorbid_percent,
    n_physical_mental,
    {{ compute_percent('n_physical_mental', 'n_patients') }} as physical_mental_percent
from categories
where
    (characteristic != 'ethnic_group' or (select has_ethnic_group from inputs))
    and (characteristic != 'deprivation_quintile' or (select has_deprivation from inputs))
