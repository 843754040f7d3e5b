select {{ cast_to_contract() }}
from (
    select
        patient_key,
        death_date,
        nullif(trim(cause_code), '') as cause_code,
        coalesce(problem, case when death_date is null then 'no_date' end) as problem
    from {{ staged_table('deaths') }} as staged
) as checked
