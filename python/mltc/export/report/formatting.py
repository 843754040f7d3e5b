"""Numbers and identifiers as text. A function returns None when its value is null."""

from mltc.export.report.source import Row

_SMALLEST_P_VALUE = 1e-300
_IRREGULAR_PLURALS = {"trajectory": "trajectories", "stratum": "strata", "is": "are", "has": "have"}


def format_with_details(row: Row, column: str, template: str, details: list[str], detail_template: str) -> str | None:
    """Format `column`, followed in brackets by its `details` columns if none of them is null."""
    if row.get(column) is None:
        return None
    text, values = template.format(row[column]), [row.get(detail) for detail in details]
    return text if None in values else f"{text} ({'–'.join(map(detail_template.format, values))})"


def format_interval(row: Row, column: str, template: str = "{:.2f}") -> str | None:
    return format_with_details(row, column, template, [f"{column}_low", f"{column}_high"], template)


def format_p_value(p_value: float) -> str:
    return f"<{_SMALLEST_P_VALUE:g}" if p_value < _SMALLEST_P_VALUE else f"{p_value:.2g}"


def format_identifier(identifier: str) -> str:
    """Format `no_matching_code` as `No matching code`."""
    spaced = identifier.replace("_", " ").replace("gp ", "GP ")
    return spaced[:1].upper() + spaced[1:]


def format_count(count: int, word: str) -> str:
    return f"{count:,} {word if count == 1 else _IRREGULAR_PLURALS.get(word, word + 's')}"
