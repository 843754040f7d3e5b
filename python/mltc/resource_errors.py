"""Recognizes disk and memory exhaustion in third-party errors, which dbt and Spark pass on only as text."""

import re

_ADVICE = {
    "No space left|not enough space|quota exceeded|max_temp_directory_size": (
        "the disk is full. Free some space, or choose an output directory on another disk."
    ),
    "Out ?of ?Memory|MemoryError|bad.alloc": (
        "out of memory. Set `memory_limit` to most of the free memory, such as 4GB, or lower `threads`."
    ),
}


def classify_resource_error(message: str) -> str | None:
    """Return the exhausted resource and the remedy, or None if `message` reports another error."""
    return next((advice for pattern, advice in _ADVICE.items() if re.search(pattern, message, re.IGNORECASE)), None)
