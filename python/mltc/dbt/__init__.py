"""Runs dbt, and supports its Python models."""
