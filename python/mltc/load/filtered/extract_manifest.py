"""mltc_extract.csv, in which a filtered extract describes itself as rows of fact, subject and detail."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from mltc.config import Study
from mltc.config.codes import EVERYONE
from mltc.load.filtered.exports import TableExport, get_exported_cohort

type ManifestRow = tuple[str, str, str]
MANIFEST_COLUMNS = ["fact", "subject", "detail"]
EXPORT_AGAIN = "Run `mltc extract-sql` for this study and export again."


def plan_manifest_rows(study: Study, exports: Iterable[TableExport]) -> Iterator[ManifestRow]:
    """The rows that are known before the script runs, except the prefixes."""
    yield "study", "layout", study.layout
    # Stored extracts use these fact names, so they cannot change.
    yield from (("study", "people", name) for name in get_exported_cohort(study) or [EVERYONE])
    yield from (("ignored", table, "yes") for table, mapping in study.tables.items() if mapping.ignore)
    for export in exports:
        yield from (("column", export.table, f"{number:04} {name}") for number, name in enumerate(export.columns, 1))
        yield from (("chosen by", export.table, selector) for selector in export.selectors)


class ExtractManifest:
    def __init__(self, rows: Iterable[ManifestRow]) -> None:
        self._details = defaultdict(list)
        for fact, subject, detail in sorted(rows):
            self._details[fact, subject].append(detail)

    def get_details(self, fact: str, subject: str) -> list[str]:
        return self._details[fact, subject]

    def get_counts(self, fact: str, subject: str) -> list[int]:
        return [int(word) for word in " ".join(self.get_details(fact, subject)).split() if word.isdecimal()]

    def get_header(self, table: str) -> list[str]:
        """Empty if the table was not exported."""
        return [detail.partition(" ")[2] for detail in self.get_details("column", table)]

    @property
    def cohort(self) -> list[str]:
        """The conditions whose codes selected the patients, or none if every patient was exported."""
        return [name for name in self.get_details("study", "people") if name != EVERYONE]
