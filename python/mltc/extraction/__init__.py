"""Writes the SQL that exports a filtered extract from a database."""
