"""Loads the raw tables, and returns one row for each: what was found, and in which files."""

import json
from typing import Any

from mltc.dbt.model_support import capture_validation_errors, create_scratch_directory, load_study_config
from mltc.load import load_extract
from mltc.load.inventory import build_inventory
from mltc.load.raw_tables import create_raw_views


def model(dbt: Any, session: Any) -> Any:
    study = load_study_config(dbt.ref("mltc_trajectories", "settings"))
    [(model_relations,)] = session.sql("select getvariable('mltc_model_relations')").fetchall()

    def load_raw_tables() -> Any:
        # A cursor commits at once, outside the model's transaction, which can write only to the warehouse.
        with session.cursor() as cursor:
            extract = load_extract(study, create_scratch_directory(session), cursor, json.loads(model_relations))
            create_raw_views(cursor, extract)
        return build_inventory(extract)

    return capture_validation_errors(load_raw_tables)
