"""The environment variables under which mltc runs dbt."""

import os
from contextlib import suppress

from mltc.config import Study

RUN_BY_MLTC = "MLTC_IS_RUNNING_DBT"
DEBUG_LOG = "MLTC_DEBUG_LOG"


def build_dbt_environment(study: Study) -> dict[str, str]:
    """Return this process's environment without what would configure dbt: `DBT_*` variables and `.env` files.

    A `DBT_*` variable that the study's Spark profile names, such as a token, is kept.
    """
    profiles = ""
    if cluster := study.spark_cluster:
        with suppress(OSError):
            path = study.study_folder / cluster.profiles_folder.expanduser() / "profiles.yml"
            profiles = path.read_text(encoding="utf-8", errors="replace").upper()
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("DBT_") or f"'{name.upper()}'" in profiles.replace('"', "'")
    }
    return kept | {"PYTHON_DOTENV_DISABLED": "1", "DO_NOT_TRACK": "1", RUN_BY_MLTC: "1"}
