-- One row per dictionary entry and code system.
select
    'medcode' as code_system,
    medcode as code,
    'read2' as mapped_code_system,
    readcode as mapped_code
from {{ raw_table('medical_dictionary') }}

union all

select * from ({{ select_bnf_mappings('prodcode', 'bnfcode') }}) as products
