with

strata as (select * from {{ ref('mltc_trajectories', 'int_strata_numbered') }}),

patients as (
    select
        stratum,
        count(*) as n_patients,
        sum(exit_date - entry_date + 1) as follow_up_days
    from {{ ref('mltc_trajectories', 'cohort') }}
    group by stratum
),

pairs as (
    select
        stratum,
        count(pairs.stratum) as observed_pair_count,
        count(*) filter (where pairs.is_tested) as tested_pair_count,
        count(*) filter (where pairs.is_significant) as significant_pair_count,
        count(*) filter (where pairs.is_significant and pairs.association = 'inverse') as inverse_pair_count,
        count(*) filter (where pairs.direction != 'either') as directed_pair_count
    from strata
    left join {{ ref('mltc_trajectories', 'condition_pairs') }} as pairs using (stratum)
    group by stratum
),

screened as (
    select
        stratum_number,
        count(*) as pair_count
    from {{ ref('mltc_trajectories', 'int_transitions_counted') }}
    where resample = 0
    group by stratum_number
),

transitions as (
    select
        stratum,
        -- When pairs are screened, `results.transitions` lacks some that were tested; otherwise `screened` is empty.
        greatest(count(*) filter (where results.is_tested), any_value(screened.pair_count)) as tested_transition_count,
        count(*) filter (where results.is_significant) as significant_transition_count
    from strata
    left join {{ ref('mltc_trajectories', 'transitions') }} as results using (stratum)
    left join screened on screened.stratum_number = if(stratum = 'all', 0, strata.stratum_number)
    where stratum = 'all' or {{ has_stratum_transitions() }}
    group by stratum
),

trajectories as (
    select
        stratum,
        count(*) as trajectory_count,
        count(distinct cluster) as cluster_count
    from {{ ref('mltc_trajectories', 'trajectories') }}
    group by stratum
)

select
    stratum,
    strata.stratum_number,
    strata.stratum_name,
    coalesce(patients.n_patients, 0) as n_patients,
    pairs.* exclude (stratum),
    coalesce(trajectories.trajectory_count, 0) as trajectory_count,
    coalesce(trajectories.cluster_count, 0) as cluster_count,
    {{ convert_to_years('coalesce(patients.follow_up_days, 0)') }} as person_years,
    transitions.tested_transition_count,
    transitions.significant_transition_count
from strata
inner join pairs using (stratum)
left join patients using (stratum)
left join transitions using (stratum)
left join trajectories using (stratum)
order by strata.stratum_number
