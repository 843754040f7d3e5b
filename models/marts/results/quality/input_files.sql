select
    input_table,
    source_table,
    file.file,
    file.byte_count,
    file.row_count,
    file.malformed_count,
    file.first_malformed_line
from {{ ref('mltc_trajectories', 'input_tables') }}
cross join unnest(files) as listed (file)
order by all
