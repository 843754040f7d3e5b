with

-- Diagnoses on the same day have no order, even when `min_gap_days` is 0.
settings as (
    select
        cast(greatest(min_gap_days, 1) as int) as min_gap_days,
        min_pair_patients,
        not {{ has_many_conditions() }} as lists_untested
    from {{ ref('mltc_trajectories', 'settings') }}
),

condition_totals as (
    select
        resample,
        stratum_number,
        condition_number,
        n_stratum,
        cast(sum(n_patients) as bigint) as n_patients
    from {{ ref('mltc_trajectories', 'int_band_conditions_counted') }}
    group by all
),

-- With millions of groups, one list is four times as fast as three quantile aggregates.
pairs as (
    select
        patient_pairs.resample,
        patient_pairs.stratum_number,
        patient_pairs.number_a,
        patient_pairs.number_b,
        cast(sum(patient_pairs.weight) as bigint) as n_both,
        cast(sum(if(patient_pairs.gap_days >= settings.min_gap_days, patient_pairs.weight, 0)) as bigint) as n_a_first,
        cast(sum(if(-patient_pairs.gap_days >= settings.min_gap_days, patient_pairs.weight, 0)) as bigint) as n_b_first,
        list(patient_pairs.gap_days) filter (where patient_pairs.resample = 0) as gaps
    from {{ select_patient_pairs() }} as patient_pairs
    cross join settings
    group by all
),

listed_pairs as (
    select
        pairs.* exclude (gaps),
        pairs.n_a_first + pairs.n_b_first >= settings.min_pair_patients as is_tested,
        pairs.resample = 0 and (is_tested or settings.lists_untested) as is_listed,
        if(is_listed, pairs.gaps, null) as gaps
    from pairs
    cross join settings
),

described_pairs as (
    select
        pairs.* exclude (gaps),
        list_transform(pairs.gaps, lambda gap: abs(gap)) as absolute_gaps,
        list_sum(list_transform(pairs.gaps, lambda gap: cast(gap as bigint) * gap)) as sum_of_squares,
        list_median(list_filter(pairs.gaps, lambda gap: gap >= settings.min_gap_days)) as median_a_first_days,
        -list_median(list_filter(pairs.gaps, lambda gap: -gap >= settings.min_gap_days)) as median_b_first_days
    from listed_pairs as pairs
    cross join settings
)

select
    pairs.* exclude (absolute_gaps, sum_of_squares),
    total_a.n_stratum,
    total_a.n_patients as n_a,
    total_b.n_patients as n_b,
    list_sum(pairs.absolute_gaps) / pairs.n_both as mean_gap_days,
    {{ compute_sd_from_sums('pairs.n_both', 'list_sum(pairs.absolute_gaps)', 'pairs.sum_of_squares') }} as sd_gap_days,
    list_aggregate(pairs.absolute_gaps, 'quantile_cont', [0.25, 0.5, 0.75]) as quartile_gap_days
from described_pairs as pairs
{% for side in 'ab' %}
    inner join condition_totals as total_{{ side }}
        on
            pairs.resample = total_{{ side }}.resample
            and pairs.stratum_number = total_{{ side }}.stratum_number
            and pairs.number_{{ side }} = total_{{ side }}.condition_number
{% endfor %}
