select {{ cast_to_contract() }}
from (
    select
        patient_key,
        event_date,
        code_system,
        code,
        case
            when problem is not null then problem
            when code is null then 'no_code'
            when event_date is null then 'no_date'
        end as problem
    from {{ staged_table('gp_events') }} as staged
) as checked
