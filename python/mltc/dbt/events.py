"""Turns the events and results of a dbt invocation into log records and errors."""

import json
import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

from mltc.dbt.environment import DEBUG_LOG
from mltc.errors import EngineError, LimitError, StudyError, create_error
from mltc.resource_errors import classify_resource_error

_logger = logging.getLogger(__name__)

# Keyed by a model's name, or by its directory under models/intermediate.
_STAGES = {
    "input_tables": "Reading the input tables",
    "codes": "Matching codes",
    "cohort": "Selecting the cohort and dating diagnoses",
    "pairs": "Counting and testing pairs",
    "transitions": "Estimating transition rates",
    "trajectories": "Following trajectories",
    "clusters": "Clustering",
}
# The macros `raise_validation_errors` and `execute_statements` log one of these prefixes, then JSON.
_ROWS_PREFIX = "mltc_rows="
_VALIDATION_PREFIX = "mltc_validation_errors="
# DuckDB and Spark quote the offending value in these classes of error.
_VALUE_ERROR = re.compile(
    r"(Conversion|Invalid Input|Out of Range|Constraint) Error|SQLSTATE: 22\w+|Job aborted|Task failed|SparkException"
)


class EventListener:
    """A callback for one `dbtRunner` invocation."""

    def __init__(self) -> None:
        self.statement_rows: list[list[list[str]]] = []
        self._pending_stages = dict(_STAGES)
        self._running_nodes: set[str] = set()
        self._validation_errors: dict[str, list[StudyError]] = {}

    def __call__(self, event: Any) -> None:
        write_debug_log(f"{event.info.name}: {event.info.msg}")
        match event.info.name:
            case "LogStartLine":
                self._log_stage(PurePath(event.data.node_info.node_path))
                self._running_nodes.add(event.data.node_info.node_name)
                _logger.debug("building %s", ", ".join(sorted(self._running_nodes)))
            case "NodeFinished" if event.data.node_info.node_name in self._running_nodes:
                self._running_nodes.remove(event.data.node_info.node_name)
                if self._running_nodes:
                    _logger.debug("building %s", ", ".join(sorted(self._running_nodes)))
            case "JinjaLogDebug" if event.data.msg.startswith(_ROWS_PREFIX):
                self.statement_rows.append(json.loads(event.data.msg.removeprefix(_ROWS_PREFIX)))
            case "JinjaLogDebug" if event.data.msg.startswith(_VALIDATION_PREFIX):
                rows = json.loads(event.data.msg.removeprefix(_VALIDATION_PREFIX))
                self._validation_errors[event.data.node_info.unique_id] = [create_error(*row) for row in rows]

    def list_errors(self, outcome: Any) -> Iterator[StudyError]:
        """Yield the causes of a failed `dbtRunnerResult`."""
        if outcome.exception:
            yield create_engine_error("dbt", str(outcome.exception))
        for result in outcome.result or []:
            if result.node.unique_id in self._validation_errors:
                yield from self._validation_errors[result.node.unique_id]
            elif result.status == "fail":
                yield EngineError(f"The data test {result.node.name} failed on {result.failures} rows.")
            elif result.status == "error":
                yield create_engine_error(result.node.name, result.message)

    def _log_stage(self, path: PurePath) -> None:
        key = path.parts[1] if path.parts[0] == "intermediate" else path.stem if path.parts[0] == "config" else ""
        if stage := self._pending_stages.pop(key, None):
            _logger.info(stage)


def create_engine_error(source: str, message: str) -> StudyError:
    """Return the error to show for an engine's `message`, without any value that it quotes."""
    if cause := classify_resource_error(message):
        return LimitError(f"{source} failed: {cause}")
    if error_class := _VALUE_ERROR.search(message):
        return EngineError(
            f"{source} failed ({error_class[0]}). The message may quote patient data; --debug-log FILE records it."
        )
    return EngineError(f"{source} failed: {message.partition('SQLSTATE')[0].strip()}")


def write_debug_log(text: str) -> None:
    """Append to the opt-in debug log. It may quote patient data, so it bypasses `logging` and has mode 0600."""
    if path := os.environ.get(DEBUG_LOG):
        Path(path).touch(mode=0o600)
        with Path(path).open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(f"{text}\n")
