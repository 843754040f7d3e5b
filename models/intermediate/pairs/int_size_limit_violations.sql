-- No analysis starts before the inputs are validated.
-- depends_on: {{ ref('mltc_trajectories', 'int_input_violations') }}

with

settings as (select * from {{ ref('mltc_trajectories', 'settings') }}),

patients as not materialized (
    select * from {{ ref('mltc_trajectories', 'int_patients_selected') }}
    where not is_comparison
),

-- Almost every pair can be significant, so every combination is a candidate. Significant transitions are sparse.
enumeration as (
    select
        if(trajectory_steps = 'pairs', trajectory_length, 2) as length,
        resamples + 1 as sample_count
    from settings
),

sizes (actual_size, max_size, unit, remedy) as (
    select count(*), 200, 'strata', 'Give `stratify_by` columns with fewer values.'
    from {{ ref('mltc_trajectories', 'int_strata_numbered') }}

    union all

    select count(distinct covariate_group), 10000, 'covariate groups', 'Give `adjust_for` columns with fewer values.'
    from {{ ref('mltc_trajectories', 'int_risk_periods_bounded') }}

    union all

    select sum(settings.resamples), 10000000, 'resampled patients', 'Lower `resamples`.'
    from patients
    inner join settings on settings.trajectory_steps = 'transitions'

    union all

    select
        sum(enumeration.sample_count * exp(
            lgamma(patients.condition_count + 1)
            - lgamma(enumeration.length + 1)
            - lgamma(patients.condition_count - enumeration.length + 1)
        )),
        1000000000,
        'candidate paths',
        'Lower `resamples` or `trajectory_length`, or study fewer conditions.'
    from patients
    inner join enumeration on patients.condition_count >= enumeration.length
)

select
    format('The study has {:,} {}; the limit is {:,}. {}', cast(actual_size as hugeint), unit, max_size, remedy) as problem
from sizes
where actual_size > max_size
