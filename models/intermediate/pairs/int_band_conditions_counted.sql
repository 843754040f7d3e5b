with

patients as not materialized (select * from {{ ref('mltc_trajectories', 'int_patients_resampled') }}),

diagnoses as (select * from {{ ref('mltc_trajectories', 'int_diagnoses_selected') }}),

bands as (
    select
        resample,
        stratum_number,
        band,
        cast(sum(weight) as bigint) as n_band,
        cast(sum(n_band) over (partition by resample, stratum_number) as bigint) as n_stratum
    from patients
    group by resample, stratum_number, band
),

band_conditions as (
    select
        patients.resample,
        patients.stratum_number,
        patients.band,
        diagnoses.condition_number,
        cast(sum(patients.weight) as bigint) as n_patients
    from diagnoses
    inner join patients on diagnoses.patient_number = patients.patient_number
    group by all
)

select
    band_conditions.*,
    bands.n_band,
    bands.n_stratum
from band_conditions
inner join bands
    on
        band_conditions.resample = bands.resample
        and band_conditions.stratum_number = bands.stratum_number
        and band_conditions.band is not distinct from bands.band
