select {{ cast_to_contract() }}
from (
    select
        patient_key,
        event_date,
        'condition' as code_system,
        code,
        coalesce(problem, case when event_date is null then 'no_date' end) as problem
    from {{ staged_table('condition_events') }} as staged
) as checked
