with

memberships as (select * from {{ ref('mltc_trajectories', 'cluster_members') }}),

cohort as (select * from {{ ref('mltc_trajectories', 'cohort') }})

select
    memberships.stratum,
    memberships.cluster,
    -- With `use_earlier_records`, a trajectory can be complete before entry, when no death is observable.
    cohort.exit_date - greatest(memberships.completion_date, cohort.entry_date) as day_count,
    count(*) as n_leaving,
    count(*) filter (where cohort.has_died) as n_deaths
from memberships
inner join cohort on memberships.patient_id = cohort.patient_id
-- Membership that depends on dying would add deaths with no time at risk.
where cohort.has_died is not null and not memberships.is_completed_by_death
group by all
