select
    person_id as patient_key,
    observation_period_start_date as start_date,
    observation_period_end_date as end_date,
    coalesce(problem, observation_period_start_date_problem, observation_period_end_date_problem) as problem
from {{ raw_table('registrations') }}
