with

band_conditions as not materialized (select * from {{ ref('mltc_trajectories', 'int_band_conditions_counted') }}),

tested_pairs as not materialized (select * from {{ ref('mltc_trajectories', 'int_pairs_counted') }} where is_tested),

band_pairs as (
    select
        patient_pairs.resample,
        patient_pairs.stratum_number,
        patient_pairs.band,
        patient_pairs.number_a,
        patient_pairs.number_b,
        cast(sum(patient_pairs.weight) as double) as n_both
    from {{ select_patient_pairs() }} as patient_pairs
    semi join tested_pairs using (resample, stratum_number, number_a, number_b)
    where patient_pairs.band is not null
    group by all
),

band_tables as (
    select
        band_pairs.*,
        side_a.n_band,
        cast(side_a.n_patients as double) as n_a,
        cast(side_b.n_patients as double) as n_b,
        n_a + n_b - 2 * band_pairs.n_both as n_discordant,
        band_pairs.n_both * (side_a.n_band - n_discordant - band_pairs.n_both) / side_a.n_band as term_r
    from band_pairs
    {% for side in 'ab' %}
        inner join band_conditions as side_{{ side }}
            on
                band_pairs.resample = side_{{ side }}.resample
                and band_pairs.stratum_number = side_{{ side }}.stratum_number
                and band_pairs.band = side_{{ side }}.band
                and band_pairs.number_{{ side }} = side_{{ side }}.condition_number
    {% endfor %}
),

sums as (
    select
        resample,
        stratum_number,
        number_a,
        number_b,
        {{ compute_exact_sum('term_r') }} as sum_r,
        {{ compute_exact_sum('(1 - n_discordant / n_band) * term_r') }} as sum_pr,
        {{ compute_exact_sum('n_both * (n_discordant + n_both) / n_band') }} as sum_s_reduction,
        {{ compute_exact_sum(
            '((n_a + n_b) * n_a * n_b - n_discordant * (n_a - n_both) * (n_b - n_both)) / (n_band * n_band)'
        ) }} as sum_qs_reduction
    from band_tables
    group by resample, stratum_number, number_a, number_b
)

select
    tested_pairs.resample,
    tested_pairs.stratum_number,
    tested_pairs.number_a,
    tested_pairs.number_b,
    tested_pairs.n_stratum,
    tested_pairs.n_a,
    tested_pairs.n_b,
    tested_pairs.n_both,
    tested_pairs.n_a_first,
    tested_pairs.n_b_first,
    sums.* exclude (resample, stratum_number, number_a, number_b)
from tested_pairs
left join sums using (resample, stratum_number, number_a, number_b)
