{% set outcomes = {
    'autism': 'has_autism',
    'psychotropic_medication': 'has_psychotropic_medication',
    'hospitalised': 'was_hospitalised',
    'long_stay': 'has_long_stay',
    'long_stay_under_90': 'has_long_stay_under_90',
    'deaths': 'has_died',
} %}

with

memberships as (select * from {{ ref('mltc_trajectories', 'cluster_members') }}),

cohort as (
    select
        * exclude (stratum),
        -- A median of whole days is an integer number of half days, and integers sum exactly.
        cast(age * 730.5 as int) as age_half_days
    from {{ ref('mltc_trajectories', 'cohort') }}
),

-- A condition without a body system is a label of its own.
labels as (
    select
        stratum,
        cluster,
        if(body_system = 'Other', condition_name, body_system) as label,
        if(body_system = 'Other', condition_name, lower(body_system)) as second_label,
        row_number() over (partition by stratum, cluster order by sum(trajectory_count) desc, label asc) as label_rank
    from {{ ref('mltc_trajectories', 'cluster_conditions') }}
    group by stratum, cluster, label, second_label
),

cluster_names as (
    select
        stratum,
        cluster,
        concat(
            arg_min(label, label_rank),
            if(bool_or(label like '% and %'), '; ', ' and ') || max(second_label) filter (where label_rank = 2)
        ) as cluster_name
    from labels
    where label_rank <= 2
    group by stratum, cluster
),

sizes as (
    select
        stratum,
        cluster,
        count(*) as trajectory_count,
        cast(sum(n_patients) as bigint) as n_patients_summed
    from {{ ref('mltc_trajectories', 'trajectories') }}
    group by all
),

counts as (
    select
        memberships.stratum,
        memberships.cluster,
        count(*) as n_unique_patients,
        {{ convert_to_years('avg(cohort.age_half_days) / 2') }} as mean_age,
        {{ convert_to_years(compute_exact_sd('cohort.age_half_days') ~ ' / 2') }} as sd_age,
        {% for outcome, flag in outcomes.items() %}
            {{ count_known('cohort.' ~ flag) }} as n_{{ outcome }},
            {{ compute_percent('n_' ~ outcome, 'n_unique_patients') }} as {{ outcome }}_percent,
            {{ compute_percent_limit('n_' ~ outcome, 'n_unique_patients', -1) }} as {{ outcome }}_percent_low,
            {{ compute_percent_limit('n_' ~ outcome, 'n_unique_patients', 1) }} as {{ outcome }}_percent_high,
        {% endfor %}
        case when n_deaths is not null then {{ convert_to_years('sum(cohort.person_days)') }} end as person_years
    from memberships
    inner join cohort on memberships.patient_id = cohort.patient_id
    group by memberships.stratum, memberships.cluster
)

select
    *,
    {{ select_mortality_columns('counts.n_deaths', 'counts.person_years') }}
from cluster_names
inner join sizes using (stratum, cluster)
inner join counts using (stratum, cluster)
