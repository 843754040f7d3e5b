with

lower_ages as (
    select unnest(list_prepend(0, age_breaks)) as from_age
    from {{ ref('mltc_trajectories', 'settings') }}
),

ranges as (
    select
        from_age,
        lead(from_age) over (order by from_age) as below_age
    from lower_ages
)

select
    from_age,
    below_age,
    case
        when from_age = 0 and below_age is null then 'all_ages'
        when from_age = 0 then 'under_' || below_age
        when below_age is null then from_age || '_plus'
        else from_age || '_to_' || (below_age - 1)
    end as age_group
from ranges
