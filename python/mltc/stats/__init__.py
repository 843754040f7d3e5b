"""Statistics and clustering, on aggregates only."""
