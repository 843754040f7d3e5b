select {{ cast_to_contract() }}
from {{ staged_table('code_mappings') }} as staged
where trim(mapped_code) != ''
