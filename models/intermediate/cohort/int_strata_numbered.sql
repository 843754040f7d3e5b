with

sexes as (
    select *
    from (values ('male', 1), ('female', 2)) as sexes (sex, sex_order)
),

other_strata as (
    select distinct other_stratum
    from {{ ref('mltc_trajectories', 'int_patients_selected') }}
    where not is_comparison
),

-- Every combination, so that an empty stratum is still reported.
combinations as (
    select
        {{ build_stratum_id('sexes.sex', 'age_groups.age_group', 'other_strata.other_stratum') }} as stratum,
        min(sexes.sex_order) as sex_order,
        min(age_groups.from_age) as from_age
    from {{ ref('mltc_trajectories', 'settings') }} as settings
    cross join sexes
    cross join {{ ref('mltc_trajectories', 'age_groups') }} as age_groups
    left join other_strata on true
    group by all
),

labeled as (
    select
        *,
        replace(replace(regexp_replace(stratum, '^((fe)?male)', '\1s'), '_plus', '+'), '_', ' ') as label
    from combinations
)

select
    stratum,
    cast(row_number() over (order by sex_order, from_age, stratum) as int) as stratum_number,
    upper(label[1]) || label[2:] as stratum_name
from labeled
