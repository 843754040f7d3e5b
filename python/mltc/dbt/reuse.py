"""Decides which tables of the previous run's warehouse are still valid."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any
from uuid import uuid4

from mltc.config import AnalysisSettings, ReleaseSettings, Study, TransitionSettings
from mltc.paths import PACKAGE, hash_product

type Fingerprint = dict[str, str]

# A change to any other setting, including one added later, rebuilds everything.
SETTINGS_AFTER_RECORDS = {
    *AnalysisSettings.model_fields,
    *TransitionSettings.model_fields,
    *ReleaseSettings.model_fields,
    "long_stay_days",
}
_RESOURCE_LIMITS = {"memory_limit", "threads"}
# Any other setting's strings are checked as file names only: `--out` may well be named after the cohort or method.
_DIRECTORY_SETTINGS = {"condition_set", "codelists"}


def compute_fingerprint(study: Study) -> Fingerprint:
    """Return a hash of the product, of the input files, and of each setting with any file that it names."""
    from mltc.load import has_view_source, list_input_paths

    # Nothing shows whether a catalog's table, or whatever a view reads, has changed.
    is_volatile = study.data_in_catalog or has_view_source(study)
    parts: dict[str, Any] = {
        "product": hash_product(),
        "inputs": uuid4().hex if is_volatile else list(map(_get_file_stamp, list_input_paths(study))),
    }
    for name, value in study.model_dump(mode="json", exclude=_RESOURCE_LIMITS).items():
        paths = _find_named_files(value, study.study_folder, is_recursive=name in _DIRECTORY_SETTINGS)
        parts[name] = [value, name in study.model_fields_set, list(map(_get_file_stamp, paths))]
    return {name: hashlib.sha256(json.dumps(part).encode()).hexdigest() for name, part in parts.items()}


def list_changes(previous: Fingerprint, current: Fingerprint) -> set[str]:
    return {name for name in previous.keys() | current.keys() if previous.get(name) != current.get(name)}


def select_stale_nodes(manifest: Any, changes: set[str]) -> list[str] | None:
    """Return the names of the models and tests that `changes` affect, or None if the records must be read again.

    A node is affected if its code names a changed setting, or if it depends on an affected node. Its code includes
    the macros that it calls and the modules that it imports.
    """
    if not changes <= SETTINGS_AFTER_RECORDS:
        return None
    nodes = manifest.nodes
    parents = {key: [parent for parent in node.depends_on_nodes if parent in nodes] for key, node in nodes.items()}
    order = list(TopologicalSorter(parents).static_order())
    record_keys = {key for key in order if "records" in nodes[key].tags and nodes[key].resource_type == "model"}
    for key in reversed(order):
        record_keys.update(parents[key] if key in record_keys else ())

    @cache
    def list_macro_words(key: str) -> set[str]:
        macro = manifest.macros[key]
        if macro.package_name != manifest.metadata.project_name:
            return set()
        return _list_words(macro.macro_sql).union(*map(list_macro_words, set(macro.depends_on.macros) - {key}))

    def is_affected(key: str) -> bool:
        node = nodes[key]
        if getattr(node, "language", None) != "python":
            return bool(changes & _list_words(node.raw_code).union(*map(list_macro_words, node.depends_on.macros)))
        words = _list_words(_read_with_imports(node.raw_code))
        # Code that takes the study as a whole, such as `provenance`, depends on every setting.
        return key not in record_keys and bool(words & {*changes, "model_dump", "model_dump_json", "getattr"})

    stale: set[str] = set()
    for key in order:
        if is_affected(key) or stale.intersection(parents[key]):
            stale.add(key)
    return None if stale & record_keys else ["settings", *sorted(nodes[key].name for key in stale)]


def _list_words(code: str) -> set[str]:
    """Return the identifiers in `code`, apart from those in SQL and Jinja comments."""
    return set(re.findall(r"\w+", re.sub(r"(?s)\{#.*?#\}|(?m:^\s*--[^\n]*)", "", code)))


def _read_with_imports(code: str) -> str:
    """Return `code` and the mltc modules that it imports, transitively, except those that declare the settings."""
    sources = [code]
    visited: set[Path] = set()
    for source in sources:
        for module, names in re.findall(r"from (mltc[\w.]*) import (\([^)]*\)|.*)", source):
            base = PACKAGE.parent.joinpath(*module.split("."))
            paths = {
                base / "__init__.py",
                base.with_suffix(".py"),
                *(base / f"{name}.py" for name in _list_words(names)),
            }
            if not module.startswith(("mltc.config", "mltc.dbt")):
                sources += [path.read_text(encoding="utf-8") for path in paths - visited if path.is_file()]
                visited |= paths
    return "\n".join(sources)


def _find_named_files(value: Any, directory: Path, is_recursive: bool) -> Iterator[Path]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _find_named_files(item, directory, is_recursive)
    elif isinstance(value, str) and value:
        path = directory / os.path.expanduser(value)  # noqa: PTH111 (Path.expanduser raises for `~name`)
        yield from filter(Path.is_file, sorted(path.rglob("*")) if is_recursive and path.is_dir() else [path])


def _get_file_stamp(path: Path) -> str:
    """The change time and inode differ even when a copy preserves the size and modification time."""
    status = path.stat()
    return f"{path} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
