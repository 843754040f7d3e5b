"""Reads and validates a study's settings."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from mltc.config import Study
from mltc.errors import SettingError


class ExactNumberLoader(yaml.SafeLoader):
    """Keeps a number as text if parsing would change its spelling: 010 would become 8, and 401.10 would be 401.1."""

    def construct_number(self, node: yaml.ScalarNode) -> int | float | str:
        number = self.construct_yaml_int(node) if node.tag.endswith("int") else self.construct_yaml_float(node)
        return number if str(number) == node.value.replace("_", "") else node.value


for _tag in ("int", "float"):
    ExactNumberLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", ExactNumberLoader.construct_number)


class _SettingsLoader(ExactNumberLoader):
    """Also rejects a duplicate key, of which PyYAML would keep the last value."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
        if duplicates := [key for key in keys if keys.count(key) > 1]:
            raise SettingError(f"`{duplicates[0]}` is given twice.")
        return super().construct_mapping(node, deep)


def load_study(path: Path | None, overrides: Iterable[str] = ()) -> Study:
    """Return the study in the file `path`, or the synthetic one, with `key=value` overrides."""
    return validate_study(read_settings(path, overrides))


def read_settings(path: Path | None, overrides: Iterable[str] = ()) -> dict[str, Any]:
    """Return the unvalidated settings, with `study_folder` resolved against the file's directory."""
    given: dict[str, Any] = {}
    if path is not None:
        try:
            given = parse_settings(path.read_bytes(), str(path))
        except OSError as error:
            raise SettingError(f"Cannot read the study file {path}: {error.strerror}.") from None
        if not isinstance(given, dict):
            raise SettingError(f"{path} holds no `key: value` settings. `mltc init` writes a study file.")
        given["study_folder"] = (path.parent / str(given.get("study_folder", ""))).resolve()
    for override in overrides:
        key, has_value, value = override.partition("=")
        if not has_value:
            raise SettingError(f"--set takes key=value, not `{override}`.")
        given[key.strip()] = parse_settings(value, f"--set {key}")
    return given


def parse_settings(text: str | bytes, origin: str) -> Any:
    """Parse YAML. `origin` names its source in errors."""
    try:
        return yaml.load(text, _SettingsLoader)
    except yaml.reader.ReaderError:
        raise SettingError(f"{origin} is not UTF-8 text. Save it as UTF-8.") from None
    except (yaml.YAMLError, ValueError) as error:
        is_quoted = getattr(error, "context", None) == "while scanning a double-quoted scalar"
        advice = " Put a Windows path in single quotes, or none." if is_quoted else ""
        raise SettingError(f"{origin} is not valid YAML: {error}{advice}") from None


def validate_study(given: Mapping[str, Any]) -> Study:
    try:
        return Study.model_validate(dict(given))
    except ValidationError as error:
        raise SettingError(*_describe_errors(error)) from None


def partition_valid_settings(given: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Return the valid settings, and the problems with the others. Raise SettingError if none can be separated."""
    try:
        Study.model_validate(dict(given))
    except ValidationError as error:
        problems = _describe_errors(error)
        invalid_names = {details["loc"][0] for details in error.errors() if details["loc"]}
        remaining = {name: value for name, value in given.items() if name not in invalid_names}
        if remaining == given:
            raise SettingError(*problems) from None
        try:
            valid, further_problems = partition_valid_settings(remaining)
        except SettingError:
            # The remaining settings may conflict only with a default that the user meant to replace.
            raise SettingError(*problems) from None
        return valid, problems + further_problems
    return dict(given), []


def _describe_errors(error: ValidationError) -> list[str]:
    return list(dict.fromkeys(map(_describe_error, error.errors())))


def _describe_error(error: ErrorDetails) -> str:
    name = ".".join(map(str, error["loc"]))
    if error["type"] in ("extra_forbidden", "invalid_key"):
        suggestions = get_close_matches(name.lower(), Study.model_fields, n=1) if len(error["loc"]) == 1 else []
        return f"Unknown setting `{name}`." + "".join(f" Did you mean `{key}`?" for key in suggestions)
    if error["type"] == "list_type":
        message = "expected a list in brackets, such as [a, b]"
    else:
        message = str(error["ctx"]["error"]) if error["type"] == "value_error" else error["msg"]
    return f"Setting `{name}`: {message} (got {error['input']!r})." if name else f"Settings: {message}."
