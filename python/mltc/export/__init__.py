"""Writes the report and the release from a warehouse."""
