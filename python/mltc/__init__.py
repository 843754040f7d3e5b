"""Disease trajectories and their clusters from coded health records."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mltc.errors import StudyError

if TYPE_CHECKING:
    from mltc.pipeline import run_study
    from mltc.results import Results, open_results

__all__ = ["Results", "StudyError", "open_results", "run_study"]

# Imported on first use: every command and every dbt Python model imports this package.
_LAZY_MODULES = {"Results": "mltc.results", "open_results": "mltc.results", "run_study": "mltc.pipeline"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_MODULES:
        raise AttributeError(f"module 'mltc' has no attribute {name!r}")
    return getattr(import_module(_LAZY_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
