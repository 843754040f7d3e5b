"""Applies the disclosure rules to the tables of `results`."""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping

from duckdb import DuckDBPyConnection, DuckDBPyRelation

from mltc.config.method import PAPER_PRESETS
from mltc.config.release import DEFAULT_ROUNDING, PRESET_THRESHOLDS
from mltc.export.release.model import CountId, Record, Release
from mltc.export.release.tables import TABLES
from mltc.stats.suppression import Count, Policy, suppress_counts

# Warehouses of 0.1.0 have the paper's method and do not say so.
_DEFAULT_FACTS = PAPER_PRESETS | {"method": "paper"}


def protect_results(
    connection: DuckDBPyConnection,
    results: Mapping[str, DuckDBPyRelation],
    unrestricted: Release | None = None,
    restricted: Collection[CountId] = (),
    naming_multiple: int = 1,
) -> Release:
    """Return the release of all `results` that have rules.

    Every table takes part, exported or not, so that exporting another one later discloses nothing by difference.
    `restricted` and `naming_multiple` come from comparing the release `unrestricted` with earlier ones.
    """
    provenance = results["provenance"].select("name, value").fetchall()
    facts: Record = _DEFAULT_FACTS | {name: json.loads(value) for name, value in provenance}
    policy = Policy.create(
        facts["release_threshold"] or PRESET_THRESHOLDS[facts["release_preset"]],
        facts["release_rounding"] or DEFAULT_ROUNDING,
    )
    release = Release(connection, facts, policy, naming_multiple * policy.threshold, restricted)
    for table_class in TABLES:
        if table_class.name in results:
            release.tables[table_class.name] = table_class(release, results[table_class.name])
    for table in release.tables.values():
        table.declare_relations()

    counts = dict(_list_counts(release))
    if unrestricted:
        # Suppression takes another course now, and must not release what the comparison saw as withheld.
        earlier = dict(_list_counts(unrestricted))
        hidden = unrestricted.withheld | {earlier[count_id] for count_id in restricted if count_id in earlier}
        release.withheld |= {count for count_id, count in counts.items() if earlier.get(count_id) in hidden}
    release.withheld = suppress_counts(list(release.owners), release.sums, policy, release.withheld)
    return release


def _list_counts(release: Release) -> Iterator[tuple[CountId, Count]]:
    for table in release.tables.values():
        for row in table.rows:
            for column in table.count_columns:
                if count := row.find_count(column):
                    yield (table.name, row.key, column), count


def compute_digest(release: Release) -> str:
    """Return a hash of the settings and exact counts that the release comes from. It stays in the warehouse."""
    counts = [
        [row.exact.get(column) for row in table.rows for column in table.count_columns]
        for table in release.tables.values()
    ]
    return hashlib.sha256(json.dumps([release.facts, counts], sort_keys=True).encode()).hexdigest()
