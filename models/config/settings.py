"""One row: every setting, validated and typed."""

from typing import Any

# Imported before other models run: threads that import different modules of a package at once can deadlock.
import mltc.codelists  # noqa: F401
from mltc.dbt.model_support import build_settings_table, capture_validation_errors


def model(dbt: Any, session: Any) -> Any:
    return capture_validation_errors(lambda: build_settings_table(session))
