"""The facts that a warehouse records about the run that built it."""

import hashlib
import json
import platform
from importlib.metadata import version
from typing import Any

import pyarrow as pa

from mltc.config import Study
from mltc.paths import RESULT_PACKAGES


def describe_run(study: Study, inputs: pa.Table, code_rules: list[tuple[Any, ...]]) -> pa.Table:
    """Return one row per setting, input flag and package version, with its value as JSON."""
    facts = {
        "setting": study.model_dump(mode="json"),
        "input": inputs.to_pylist()[0],
        "code_lists": {"sha256": hashlib.sha256(json.dumps(code_rules).encode()).hexdigest()},
        "package": {"python": platform.python_version()} | {name: version(name) for name in RESULT_PACKAGES},
    }
    return pa.Table.from_pylist(
        [
            {"kind": kind, "name": name, "value": json.dumps(value, ensure_ascii=False)}
            for kind, values in facts.items()
            for name, value in values.items()
        ]
    )
