select {{ cast_to_contract() }}
from (
    select
        patient_key,
        record_date,
        ethnic_group,
        coalesce(problem, case when ethnic_group is null then 'no_value' end) as problem
    from {{ staged_table('ethnicities') }} as staged
) as checked
