"""One module per layout. `build_tables` converts a batch of Records; `build_lookup_tables`, if defined, runs once."""
