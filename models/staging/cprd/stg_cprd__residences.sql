select
    patid as patient_key,
    -- CPRD gives one undated value for each patient.
    date '1900-01-01' as start_date,
    cast(null as date) as end_date,
    -- CPRD's first quantile is the least deprived; the input layer's is the most.
    6 - case
        when imd_5 between 1 and 5 then imd_5
        when imd_10 between 1 and 10 then cast(ceil(imd_10 / 2) as int)
        when imd_20 between 1 and 20 then cast(ceil(imd_20 / 4) as int)
    end as deprivation_quintile,
    coalesce(problem, case when imd_5 > 5 or imd_10 > 10 or imd_20 > 20 then 'unreadable_quintile' end) as problem
from {{ raw_table('residences') }}
