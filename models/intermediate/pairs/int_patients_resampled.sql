-- depends_on: {{ ref('mltc_trajectories', 'int_size_limit_violations') }}

with

settings as (select * from {{ ref('mltc_trajectories', 'settings') }}),

selected_patients as (select * from {{ ref('mltc_trajectories', 'int_patients_selected') }}),

strata as (select * from {{ ref('mltc_trajectories', 'int_strata_numbered') }}),

patients as not materialized (
    select
        selected_patients.patient_number,
        selected_patients.patient_id,
        strata.stratum_number,
        -- The bands of the adjusted test: five years of birth by two years of follow-up.
        cast(
            year(selected_patients.birth_date) // 5 * 100
            + floor({{ convert_to_years('selected_patients.exit_date - selected_patients.entry_date') }} / 2) as int
        ) as band
    from selected_patients
    inner join strata on selected_patients.stratum = strata.stratum
    where not selected_patients.is_comparison
),

resamples as (
    select
        random_seed,
        association_test,
        unnest(generate_series(1, resamples)) as resample
    from settings
),

-- Bootstrap weights are Poisson(1). Weight 0 has a null `lower_quantile`, so it matches no draw.
poisson as (
    select
        weights.weight,
        sum(exp(-1 - lgamma(weights.weight + 1))) over (
            order by weights.weight rows between unbounded preceding and 1 preceding
        ) as lower_quantile
    from range(13) as weights (weight)
),

draws as (
    select
        resamples.resample,
        patients.stratum_number,
        patients.patient_number,
        case when resamples.association_test = 'adjusted' then patients.band end as band,
        -- Unlike random(), a hash does not depend on row order.
        md5_number_lower(concat_ws(':', resamples.random_seed, resamples.resample, patients.patient_id))
        / 2e0 ** 64 as quantile
    from patients
    cross join resamples
)

select
    cast(0 as smallint) as resample,
    stratum_number,
    patient_number,
    case
        when not {{ has_many_conditions() }} or (select settings.association_test = 'adjusted' from settings) then band
    end as band,
    cast(1 as tinyint) as weight
from patients

union all

select
    cast(draws.resample as smallint) as resample,
    draws.stratum_number,
    draws.patient_number,
    draws.band,
    cast(poisson.weight as tinyint) as weight
from draws
asof inner join poisson on draws.quantile >= poisson.lower_quantile
