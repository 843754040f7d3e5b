with

pairs as (select * from {{ ref('mltc_trajectories', 'int_pairs_counted') }} where is_listed),

tests as (select * from {{ ref('mltc_trajectories', 'int_pairs_tested') }}),

strata as (select * from {{ ref('mltc_trajectories', 'int_strata_numbered') }}),

conditions as (select * from {{ ref('mltc_trajectories', 'conditions') }}),

pooled_transitions as (
    select
        least(from_number, to_number) as number_a,
        greatest(from_number, to_number) as number_b,
        bool_or(from_number < to_number) as has_a_to_b,
        bool_or(from_number > to_number) as has_b_to_a
    from {{ ref('mltc_trajectories', 'int_transitions_tested') }}
    where resample = 0 and stratum_number = 0 and is_significant
    group by all
)

select
    strata.stratum,
    side_a.condition as condition_a,
    side_b.condition as condition_b,
    side_a.name as condition_a_name,
    side_b.name as condition_b_name,
    pairs.n_stratum,
    pairs.n_a,
    pairs.n_b,
    pairs.n_both,
    pairs.n_a_first,
    pairs.n_b_first,
    {{ convert_to_years('pairs.mean_gap_days') }} as mean_gap_years,
    {{ convert_to_years('pairs.sd_gap_days') }} as sd_gap_years,
    {{ convert_to_years('pairs.quartile_gap_days[1]') }} as lower_quartile_gap_years,
    {{ convert_to_years('pairs.quartile_gap_days[2]') }} as median_gap_years,
    {{ convert_to_years('pairs.quartile_gap_days[3]') }} as upper_quartile_gap_years,
    {{ convert_to_years('pairs.median_a_first_days') }} as median_a_first_years,
    {{ convert_to_years('pairs.median_b_first_days') }} as median_b_first_years,
    pairs.is_tested,
    tests.* exclude (resample, stratum_number, number_a, number_b)
    replace (tests.is_significant is true as is_significant),
    case tests.direction
        when 'a_to_b' then pooled_transitions.has_a_to_b
        when 'b_to_a' then pooled_transitions.has_b_to_a
        else pooled_transitions.has_a_to_b or pooled_transitions.has_b_to_a
    end is true as is_supported
from pairs
inner join strata using (stratum_number)
inner join conditions as side_a on pairs.number_a = side_a.condition_number
inner join conditions as side_b on pairs.number_b = side_b.condition_number
left join tests using (resample, stratum_number, number_a, number_b)
left join pooled_transitions using (number_a, number_b)
