with

onsets as (select * from {{ ref('mltc_trajectories', 'int_onsets_dated') }}),

periods as (select * from {{ ref('mltc_trajectories', 'int_risk_periods_weighted') }}),

outcomes as ({{ select_outcomes() }})

select
    patient_number,
    cast(condition_number as smallint) as condition_number,
    {{ convert_to_day('onset_date') }} as onset_day
from onsets
where condition_number in (select outcomes.condition_number from outcomes)

union all

select
    patient_number,
    cast(0 as smallint) as condition_number,
    end_day - 1 as onset_day
from periods
where resample = 0 and has_died
