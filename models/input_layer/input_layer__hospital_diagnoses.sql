select
    patient_key,
    cast(event_date as date) as event_date,
    cast(code_system as string) as code_system,
    cast(code as string) as code,
    case
        when problem is not null then problem
        when code is null then 'no_code'
        when event_date is null then 'no_date'
    end as problem
from {{ staged_table('hospital_diagnoses') }} as staged
