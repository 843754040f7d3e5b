mltc:
  target: duckdb
  outputs:
    duckdb:
      type: duckdb
      path: "{{ env_var('MLTC_WAREHOUSE', 'warehouse.duckdb') }}"
      threads: 3
      config_options:
        autoinstall_known_extensions: false
        preserve_insertion_order: false
        # Analysts on DuckDB 1.x can open the file.
        storage_compatibility_version: v1.0.0
    # The record-level half of `engine: spark`, in the session that `mltc run` starts.
    spark:
      type: spark
      method: session
      host: localhost
      schema: default
      threads: 3
