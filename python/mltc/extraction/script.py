"""Renders the extraction script."""

from itertools import groupby
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from mltc.config import Study
from mltc.errors import CodelistError, SettingError
from mltc.extraction.database import Database
from mltc.load.filtered.exports import PARENT_TABLES, get_exported_cohort
from mltc.load.filtered.extract_manifest import plan_manifest_rows
from mltc.load.filtered.prefixes import MAX_PREFIX_LENGTH, list_prefixes
from mltc.load.layouts import LAYOUTS


def render_script(study: Study, database: Database) -> str:
    if study.layout not in ("sail", "standard"):
        raise SettingError(f"`mltc extract-sql` supports the sail and standard layouts, not {study.layout}.")
    exports, cohort = database.plan_exports(study), get_exported_cohort(study)
    prefixes = list_prefixes(study, exports.values())
    if uncoded := set(cohort) - {prefix.condition for prefix in prefixes}:
        raise CodelistError(f"No code for the cohort, {min(uncoded)}, is in a system that the event tables hold.")
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["quote_literal"] = lambda text: "'" + text.replace("'", "''") + "'"
    environment.filters["quote_name"] = lambda name: '"' + name.replace('"', '""') + '"'
    environment.globals["is_db2"] = database.dialect == "db2"
    return environment.get_template("extract.sql.j2").render(
        layout=study.layout,
        cohort=cohort,
        exports=exports,
        # The script also looks for a table that is not exported, unless the study ignores it or has its own file.
        views={
            table: database.get_view_name(study, table)
            for table in LAYOUTS[study.layout]
            if table in exports or table not in study.tables
        },
        parents=PARENT_TABLES,
        prefix_lists=[
            (condition, form, [prefix.text for prefix in group])
            for (condition, form), group in groupby(prefixes, lambda prefix: prefix[:2])
        ],
        max_prefix_length=MAX_PREFIX_LENGTH,
        manifest_rows=list(plan_manifest_rows(study, exports.values())),
    )
