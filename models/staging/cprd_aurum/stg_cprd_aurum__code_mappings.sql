-- One row per dictionary entry and code system.
select
    'medcodeid' as code_system,
    medcodeid as code,
    'read2' as mapped_code_system,
    cleansedreadcode as mapped_code
from {{ raw_table('medical_dictionary') }}

union all

select
    'medcodeid' as code_system,
    medcodeid as code,
    'snomed' as mapped_code_system,
    snomedctconceptid as mapped_code
from {{ raw_table('medical_dictionary') }}

union all

select * from ({{ select_bnf_mappings('prodcodeid', 'bnfchapter') }}) as products
