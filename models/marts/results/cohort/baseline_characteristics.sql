{# Each continuous characteristic: its label, its integer column in `periods`, and the units per reported unit. #}
{% set measures = {
    'age_at_entry': ('Age at entry, years', 'entry_age_days', 365.25),
    'follow_up_years': ('Follow-up, years', 'follow_up_days', 365.25),
    'prevalent_condition_count': ('Conditions at entry', 'prevalent_count', 1),
    'incident_condition_count': ('Conditions diagnosed in follow-up', 'incident_count', 1),
} %}
{% set characteristic_order = [
    'patients', 'sex', 'age_at_entry', 'ethnic_group', 'deprivation_quintile', 'follow_up_years', 'died',
    'prevalent_condition_count', 'incident_condition_count', 'prevalent_condition', 'incident_condition',
] %}

with

inputs as (select * from {{ ref('mltc_trajectories', 'available_inputs') }}),

conditions as (select * from {{ ref('mltc_trajectories', 'conditions') }} where is_studied),

strata as (select * from {{ ref('mltc_trajectories', 'int_strata_numbered') }}),

prevalence as (select * from {{ ref('mltc_trajectories', 'prevalence') }} where level != 'sex'),

patients as not materialized (select * from {{ ref('mltc_trajectories', 'int_patients_selected') }}),

comparison_periods as (
    select
        * replace (
            eligible_date as entry_date,
            if(is_comparison, exit_date, entry_date - 1) as exit_date,
            is_comparison and has_died as has_died
        )
    from patients
    where
        (is_comparison or eligible_date < entry_date)
        and (select comparison_group from {{ ref('mltc_trajectories', 'settings') }})
),

comparison_diagnoses as (
    select
        histories.patient_number,
        histories.condition_number,
        histories.diagnosis_date >= comparison_periods.entry_date as is_incident
    from {{ ref('mltc_trajectories', 'int_condition_histories_dated') }} as histories
    inner join comparison_periods on histories.patient_number = comparison_periods.patient_number
    where histories.diagnosis_date <= comparison_periods.exit_date
),

comparison_counts as (
    select
        patient_number,
        count(*) as condition_count,
        count(*) filter (where is_incident) as incident_condition_count
    from comparison_diagnoses
    group by patient_number
),

population_patients as not materialized (
    select
        *,
        unnest(['cohort', 'stratum']) as level
    from patients
    where not is_comparison

    union all by name

    select
        comparison_periods.* replace (
            coalesce(comparison_counts.condition_count, 0) as condition_count,
            coalesce(comparison_counts.incident_condition_count, 0) as incident_condition_count
        ),
        'comparison' as level
    from comparison_periods
    left join comparison_counts on comparison_periods.patient_number = comparison_counts.patient_number
),

periods as not materialized (
    select
        level,
        sex,
        ethnic_group,
        deprivation_quintile,
        has_died,
        incident_condition_count as incident_count,
        case level when 'cohort' then 'all' when 'stratum' then stratum else level end as population,
        entry_date - birth_date as entry_age_days,
        exit_date - entry_date + 1 as follow_up_days,
        condition_count - incident_condition_count as prevalent_count
    from population_patients
),

populations as (
    select
        level,
        population,
        count(*) as n_population,
        count(*) filter (where has_died) as n_deaths,
        [
            {% for characteristic, (label, column, divisor) in measures.items() %}
                {
                    'characteristic': '{{ characteristic }}',
                    'label': '{{ label }}',
                    'mean': avg({{ column }}) / {{ divisor }},
                    'sd': {{ compute_exact_sd(column) }} / {{ divisor }},
                    'quartiles': list_transform(
                        quantile_cont({{ column }}, [0.25, 0.5, 0.75]), lambda value: value / {{ divisor }}
                    )
                },
            {% endfor %}
        ] as summaries
    from periods
    group by level, population
),

demographic_cells as (
    select
        level,
        population,
        coalesce(sex, 'unknown') as sex,
        coalesce(ethnic_group, 'unknown') as ethnic_group,
        coalesce(cast(deprivation_quintile as text), 'unknown') as deprivation_quintile,
        count(*) as n_patients
    from periods
    group by all
),

demographic_counts as (
    select
        level,
        population,
        characteristic,
        category,
        sum(n_patients) as n_patients
    from demographic_cells
    unpivot (category for characteristic in (sex, ethnic_group, deprivation_quintile))
    group by all
),

condition_counts as (
    select level, population, condition, n_prevalent, n_incident from prevalence
    union all
    select
        'comparison' as level,
        'comparison' as population,
        conditions.condition,
        count(*) filter (where not comparison_diagnoses.is_incident) as n_prevalent,
        count(*) filter (where comparison_diagnoses.is_incident) as n_incident
    from comparison_diagnoses
    inner join conditions on comparison_diagnoses.condition_number = conditions.condition_number
    group by conditions.condition
),

counts as (
    select * from demographic_counts
    union all
    select level, population, 'patients', 'all', n_population from populations
    union all
    select level, population, 'died', 'all', n_deaths from populations
    union all
    select level, population, 'prevalent_condition', condition, n_prevalent from condition_counts
    union all
    select level, population, 'incident_condition', condition, n_incident from condition_counts
),

-- Every population gets every row, so that the table pivots without gaps.
count_rows as (
    select
        counts.characteristic,
        counts.category,
        case
            when counts.characteristic like '%_condition' then any_value(conditions.name)
            when counts.category = 'all' then if(counts.characteristic = 'died', 'Died', 'Patients')
            else upper(counts.category[1]) || counts.category[2:]
        end as label,
        -- Conditions sort by frequency in the cohort, and other categories by name.
        sum(counts.n_patients) filter (where counts.level = 'cohort' and counts.characteristic like '%_condition')
            as frequency
    from counts
    cross join inputs
    left join conditions on counts.category = conditions.condition
    where
        (counts.characteristic != 'died' or inputs.has_deaths)
        and (counts.characteristic != 'ethnic_group' or inputs.has_ethnic_group)
        and (counts.characteristic != 'deprivation_quintile' or inputs.has_deprivation)
    group by counts.characteristic, counts.category
),

cells as (
    select
        populations.level,
        populations.population,
        populations.n_population,
        count_rows.*,
        cast(coalesce(counts.n_patients, 0) as bigint) as n_patients
    from populations
    cross join count_rows
    left join counts using (level, population, characteristic, category)

    union all by name

    select
        level,
        population,
        n_population,
        'all' as category,
        unnest(summaries, max_depth := 2)
    from populations
)

select
    cells.level,
    cells.population,
    cells.characteristic,
    cells.category,
    coalesce(strata.stratum_name, if(cells.level = 'cohort', 'Cohort', 'Comparison group')) as population_name,
    dense_rank() over (order by cells.level = 'comparison', strata.stratum_number nulls first) as population_order,
    dense_rank() over (
        order by
            list_position({{ characteristic_order }}, cells.characteristic),
            cells.frequency desc,
            cells.category = 'unknown',
            cells.category
    ) as row_order,
    cells.label,
    cells.n_population,
    cells.n_patients,
    {{ compute_percent('cells.n_patients', 'cells.n_population') }} as percent,
    cells.mean,
    cells.sd,
    cells.quartiles[2] as median,
    cells.quartiles[1] as lower_quartile,
    cells.quartiles[3] as upper_quartile
from cells
left join strata on cells.level = 'stratum' and cells.population = strata.stratum
order by row_order, population_order
