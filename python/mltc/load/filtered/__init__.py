"""Extracts written by `mltc extract-sql`: what a study requires of one, and whether its files hold that."""
