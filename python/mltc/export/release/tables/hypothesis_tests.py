"""What the tables of pairs and of transitions share: one row per test, and a verdict that must narrow no count."""

from collections.abc import Iterable
from typing import Any, ClassVar

from mltc.export.release.model import Key, Record, Release, Row, Table

MAX_TESTED_ROWS = 10_000
# With more conditions, only the significant rows are released.
MAX_CONDITIONS_FOR_ALL_TESTS = 100

# The factor between `corrected_p` and the p-value at the boundary of significance in each stratum.
MULTIPLIER_SQL = """
    coalesce(
        arg_max(corrected_p / {p}, {p}) filter (corrected_p < $alpha and {p} > 1e-300),
        greatest(count({p}), max(corrected_p / {p}) filter ({p} > 1e-300))
    ) as multiplier
"""


class TestedTable(Table):
    """A row is listed with its count if the verdict is the same for every count that rounds alike.

    Otherwise a significant row is listed without its count, and any other row is left out.
    """

    count_column: ClassVar[str]
    is_truncated = False

    def read_tests(self, p_column: str, alpha: float, steps: Iterable[Key]) -> list[Record]:
        """Return the tested rows, with `multiplier`, and `is_step` for the keys in `steps`."""
        step_ids = ["|".join(step) for step in steps]
        limit = len(step_ids) + MAX_TESTED_ROWS
        flag = "is_tested" if self.has_all_tests else "is_significant"
        records = self.run_query(
            f"""
            with multipliers as (select stratum, {MULTIPLIER_SQL.format(p=p_column)} from source group by stratum)
            select
                *,
                is_significant and concat_ws('|', {", ".join(self.key)}) in (select unnest($steps::text[])) as is_step
            from source inner join multipliers using (stratum)
            where is_step or ({flag} and {self.count_column} >= $floor)
            order by is_step desc, is_significant desc, round({self.count_column} / $base) desc, {", ".join(self.key)}
            limit {limit + 1}
            """,
            alpha=alpha,
            steps=step_ids,
            floor=self.floor,
            base=self.release.policy.base,
        )
        self.is_truncated = len(records) > limit
        return records[:limit]

    @property
    def has_all_tests(self) -> bool:
        """Which other rows survive the screen of transitions depends on exact counts, so it must not have run."""
        screen_limit = self.release.facts.get("max_unscreened_conditions", MAX_CONDITIONS_FOR_ALL_TESTS)
        condition_count = len(self.release.get_rows("study_conditions")) + len(self.release.unnamed_conditions)
        return bool(condition_count <= min(screen_limit, MAX_CONDITIONS_FOR_ALL_TESTS))

    @property
    def floor(self) -> int:
        return self.release.policy.get_listing_floor(self.release.facts["min_pair_patients"])

    def is_listed(self, row: Row) -> bool:
        if row.exact["is_step"] or row.get_count(self.count_column) not in self.release.withheld:
            return True
        is_restricted = (self.name, row.key, self.count_column) in self.release.restricted
        return bool(row.exact["is_significant"] and row.exact.get("has_wide_range", True) and not is_restricted)

    def is_exported_by_default(self, row: Row) -> bool:
        return bool(row["is_significant"])

    def find_listed_row(self, *key: Any) -> Row | None:
        row = self.index.get(key)
        return row if row and self.is_listed(row) else None

    def get_step_verdict(self, stratum: str, earlier: str, later: str) -> Any:
        """Return whether the released rows allow the step, or WITHHELD if they do not say."""
        raise NotImplementedError


def get_step_verdict(release: Release, table_name: str, stratum: str, earlier: str, later: str) -> Any:
    table = release.tables[table_name]
    assert isinstance(table, TestedTable)
    return table.get_step_verdict(stratum, earlier, later)
