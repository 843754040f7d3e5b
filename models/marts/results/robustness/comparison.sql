{% set groups = ['cohort', 'comparison'] %}

with

conditions as (
    select conditions.*
    from {{ ref('mltc_trajectories', 'conditions') }} as conditions
    semi join {{ select_conditions_with_death() }} as analyzed
        on conditions.condition = analyzed.condition and analyzed.is_analyzed
),

-- A cell's standard population is its cohort patients, or 0 if either group has no patient in it.
weighted_cells as (
    select
        *,
        if(count(*) over cell = 2, sum(n_total) filter (where not is_comparison) over cell, 0) as n_standard,
        n_standard / n_total as weight
    from {{ ref('mltc_trajectories', 'int_comparison_cells_counted') }}
    window cell as (partition by condition, sex, age_band)
),

totals as (
    select
        condition,
        is_comparison,
        cast(sum(n_total) as bigint) as n_total,
        cast(sum(n_patients) as bigint) as n_patients,
        cast(sum(n_standard) as bigint) as n_standard,
        {{ convert_to_years('sum(age_days)') }} as summed_age,
        {{ compute_exact_sum('weight * n_patients') }} as weighted_patients,
        {{ compute_exact_sum('weight * ' ~ convert_to_years('age_days')) }} as weighted_age,
        {{ compute_exact_sum('weight ** 2 * n_patients * (1 - n_patients / n_total)') }} as weighted_variance
    from weighted_cells
    group by condition, is_comparison
),

estimates as (
    select
        *,
        {{ compute_percent('n_patients', 'n_total') }} as percent,
        {{ compute_percent('weighted_patients', 'n_standard') }} as standardised_percent,
        summed_age / nullif(n_patients, 0) as mean_age,
        weighted_age / nullif(weighted_patients, 0) as standardised_mean_age,
        weighted_variance / nullif(weighted_patients, 0) ** 2 as log_variance
    from totals
)

select
    conditions.condition,
    conditions.name as condition_name,
    conditions.body_system,
    {% for group in groups %}
        coalesce({{ group }}.n_total, 0) as n_{{ group }},
        coalesce({{ group }}.n_patients, 0) as n_{{ group }}_patients,
        {% for estimate in ['percent', 'standardised_percent', 'mean_age', 'standardised_mean_age'] %}
            {{ group }}.{{ estimate }} as {{ group }}_{{ estimate }},
        {% endfor %}
    {% endfor %}
    coalesce(cohort.n_standard, 0) as n_standard,
    cohort.weighted_patients / nullif(comparison.weighted_patients, 0) as standardised_ratio,
    {% for limit, side in {'low': -1, 'high': 1}.items() %}
        standardised_ratio * exp({{ side }} * {{ get_z_95() }} * sqrt(cohort.log_variance + comparison.log_variance))
            as standardised_ratio_{{ limit }},
    {% endfor %}
from conditions
cross join {{ ref('mltc_trajectories', 'settings') }} as settings
left join estimates as cohort on conditions.condition = cohort.condition and not cohort.is_comparison
left join estimates as comparison on conditions.condition = comparison.condition and comparison.is_comparison
where settings.comparison_group
order by conditions.condition
