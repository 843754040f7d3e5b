with

periods as (select * from {{ ref('mltc_trajectories', 'int_risk_periods_bounded') }}),

strata as (select * from {{ ref('mltc_trajectories', 'int_strata_numbered') }}),

resampled_patients as (select * from {{ ref('mltc_trajectories', 'int_patients_resampled') }}),

settings as (select * from {{ ref('mltc_trajectories', 'settings') }}),

covariate_groups as (
    select
        covariate_group,
        row_number() over (order by covariate_group) as covariate_number
    from periods
    group by covariate_group
),

numbered_periods as (
    select
        periods.patient_number,
        cast(
            case
                when periods.is_comparison then -1
                when {{ has_stratum_transitions() }} then strata.stratum_number
                else 0
            end as smallint
        ) as stratum_number,
        covariate_groups.covariate_number,
        periods.sex,
        {{ convert_to_day('periods.birth_date') }} as birth_day,
        {{ convert_to_day('periods.entry_date') }} as start_day,
        {{ convert_to_day('periods.exit_date') }} + 1 as end_day,
        coalesce(periods.has_died, false) as has_died
    from periods
    inner join covariate_groups on periods.covariate_group is not distinct from covariate_groups.covariate_group
    left join strata on periods.stratum = strata.stratum
),

weighted_periods as (
    select
        cast(0 as smallint) as resample,
        cast(1 as tinyint) as weight,
        *
    from numbered_periods
    union all
    select
        resampled_patients.resample,
        resampled_patients.weight,
        numbered_periods.*
    from numbered_periods
    inner join resampled_patients on numbered_periods.patient_number = resampled_patients.patient_number
    cross join settings
    where
        resampled_patients.resample > 0
        and numbered_periods.stratum_number >= 0
        and settings.trajectory_steps = 'transitions'
)

select
    * exclude (covariate_number),
    {{ pack_cell({
        'resample': 'resample',
        'is_comparison': 'stratum_number < 0',
        'stratum_number': 'greatest(stratum_number, 0)',
        'sex_number': "coalesce(list_position(['male', 'female'], sex), 0)",
        'covariate_number': 'covariate_number',
    }) }} as cell_key
from weighted_periods
