-- A row is an episode. Those of one spell overlap, so they are merged like transfers.
select
    eid as patient_key,
    coalesce(admidate, epistart) as admission_date,
    coalesce(disdate, epiend) as discharge_date,
    coalesce(problem, admidate_problem, epistart_problem, disdate_problem, epiend_problem) as problem
from {{ raw_table('hospital_stays') }}
