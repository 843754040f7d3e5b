-- A patient with k conditions is in k(k - 1)/2 pairs. A lost or duplicated row changes the total.
with

pairs as not materialized (select * from {{ ref('mltc_trajectories', 'int_pairs_counted') }}),

patients as (
    select count(*) as condition_count
    from {{ ref('mltc_trajectories', 'int_diagnoses_selected') }} as diagnoses
    semi join {{ ref('mltc_trajectories', 'int_patients_resampled') }} as cohort
        on diagnoses.patient_number = cohort.patient_number and cohort.resample = 0
    group by diagnoses.patient_number
)

select 'n_both' as mismatch
where
    (select sum(condition_count * (condition_count - 1) // 2) from patients where condition_count > 1)
    is distinct from (select sum(n_both) from pairs where resample = 0)

union all

select 'row_count' as mismatch
where
    (select count(*) from pairs where is_listed)
    != (select count(*) from {{ ref('mltc_trajectories', 'condition_pairs') }})
