with

settings as (select * from {{ ref('mltc_trajectories', 'settings') }}),

patients as (select * from {{ ref('mltc_trajectories', 'int_patients_selected') }}),

periods as (
    select
        *,
        false as is_comparison_period,
        {{ get_incidence_start_date('risk_') }} as start_date,
        risk_exit_date as end_date
    from patients
    where not is_comparison

    union all

    -- Time before the first cohort record is comparison time, so that neither group has immortal time.
    select
        *,
        true as is_comparison_period,
        risk_eligible_date as start_date,
        if(is_comparison, risk_exit_date, least(risk_exit_date, risk_entry_date - 1)) as end_date
    from patients
    where (select comparison_group from settings)
)

select
    patient_number,
    is_comparison_period as is_comparison,
    stratum,
    sex,
    birth_date,
    covariate_group,
    start_date as entry_date,
    end_date as exit_date,
    case when has_died is not null then has_died_at_risk and end_date = risk_exit_date end as has_died
from periods
where start_date <= end_date
