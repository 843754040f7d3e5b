with

settings as (select * from {{ ref('mltc_trajectories', 'settings') }} where resamples > 0),

tests as not materialized (select * from {{ ref('mltc_trajectories', 'int_pairs_tested') }}),

resampled as (select * from tests where resample > 0 and is_significant),

strata as (select * from {{ ref('mltc_trajectories', 'int_strata_numbered') }}),

conditions as (select * from {{ ref('mltc_trajectories', 'conditions') }}),

recurrences as (
    select
        observed.stratum_number,
        observed.number_a,
        observed.number_b,
        observed.is_significant,
        observed.association,
        observed.direction,
        settings.resamples as resample_count,
        count(resampled.resample) as significant_count,
        count(*) filter (where resampled.direction = observed.direction) as same_direction_count
    from tests as observed
    cross join settings
    left join resampled using (stratum_number, number_a, number_b, association)
    where observed.resample = 0
    group by all
)

select
    strata.stratum,
    strata.stratum_name,
    side_a.condition as condition_a,
    side_b.condition as condition_b,
    side_a.name as condition_a_name,
    side_b.name as condition_b_name,
    recurrences.is_significant,
    recurrences.association,
    recurrences.direction,
    recurrences.resample_count,
    {{ compute_percent('recurrences.significant_count', 'recurrences.resample_count') }} as significant_percent,
    case
        when recurrences.is_significant
            then {{ compute_percent('recurrences.same_direction_count', 'recurrences.resample_count') }}
    end as same_direction_percent
from recurrences
inner join strata on recurrences.stratum_number = strata.stratum_number
inner join conditions as side_a on recurrences.number_a = side_a.condition_number
inner join conditions as side_b on recurrences.number_b = side_b.condition_number
order by strata.stratum_number, recurrences.number_a, recurrences.number_b
