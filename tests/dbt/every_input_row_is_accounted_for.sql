-- `read_count` comes from the files, and the outcomes from staging, so a join that lost or doubled a row shows.
select input_table
from {{ ref('mltc_trajectories', 'data_quality') }}
group by input_table, read_count
having sum(row_count) != read_count
