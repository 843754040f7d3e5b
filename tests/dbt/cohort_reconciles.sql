-- The flow starts at every patient and ends at the strata, whose prevalence holds every first diagnosis.
with

flow as (select * from {{ ref('mltc_trajectories', 'cohort_flow') }}),

prevalence as (select * from {{ ref('mltc_trajectories', 'prevalence') }}),

strata as (select * from {{ ref('mltc_trajectories', 'stratum_summary') }}),

patients as (select * from {{ ref('mltc_trajectories', 'int_patients_selected') }} where not is_comparison),

totals as (
    select
        (select count(*) from {{ ref('mltc_trajectories', 'int_patients_deduplicated') }}) as n_read,
        (select arg_min(n_remaining, step) from flow) as n_flow_start,
        (select arg_max(n_remaining, step) from flow) as n_flow_end,
        (select sum(n_patients) from strata) as n_in_strata,
        (select coalesce(sum(condition_count), 0) from patients) as diagnosis_count,
        (select coalesce(sum(n_patients), 0) from prevalence where level = 'stratum') as prevalence_count
)

select *
from totals
where
    (n_read = n_flow_start and n_flow_end = n_in_strata and diagnosis_count = prevalence_count) is not true
    or exists (select 1 from strata where strata.significant_transition_count > strata.tested_transition_count)
