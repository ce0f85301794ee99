"""YAML text to plain values, within limits."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.events import CollectionEndEvent, CollectionStartEvent

from junoopt.errors import InputError

MAX_BYTES = 256_000
MAX_DEPTH = 20
MAX_VALUES = 100_000


def read_mapping(file: Path) -> dict[str, Any]:
    try:
        with file.open("rb") as stream:
            text = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}.") from None
    given = parse_yaml(text, str(file))
    if not isinstance(given, dict):
        raise InputError(f"{file}: a study file is made of `key: value` lines, and this has none.")
    return given


def parse_yaml(text: bytes, origin: str) -> Any:
    """YAML 1.2: `1e-3` is a number, `no` is text, and a repeated key is an error."""
    if len(text) > MAX_BYTES:
        raise InputError(f"{origin}: larger than the limit of {MAX_BYTES:,} bytes for a study.")
    try:
        depth = 0
        for event in _loader().parse(text):
            depth += isinstance(event, CollectionStartEvent) - isinstance(event, CollectionEndEvent)
            _check_depth(depth)
        return _plain(_loader().load(text), 0, count())
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        cause = error.problem or error.context
        if "alias" in f"{error.context} {cause}":
            cause += ". Put a pattern that starts with * in quotes"
        raise InputError(f"{origin}, line {mark.line + 1}: {cause}.") from None
    except (YAMLError, ValueError, TypeError) as error:
        raise InputError(f"{origin}: {str(error).splitlines()[0]}.") from None


def line_of(file: Path, keys: list[str]) -> int | None:
    """The line of the file that holds this key, if it is there."""
    node, line = _loader().compose(file.read_bytes()), None
    for key in keys:
        pairs = node.value if node.id == "mapping" else []
        found = [(name, value) for name, value in pairs if name.value == key]
        if not found:
            return None
        line, node = found[0][0].start_mark.line + 1, found[0][1]
    return line


def _loader() -> YAML:
    return YAML(typ="safe", pure=True)


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise ValueError(f"nested deeper than the limit of {MAX_DEPTH} levels")


def _plain(value: Any, depth: int, counter: Iterator[int]) -> Any:
    """Copy as JSON's types. Aliases can blow a small file up, so the copy is counted."""
    _check_depth(depth)
    if next(counter) > MAX_VALUES:
        raise ValueError(f"holds more than the limit of {MAX_VALUES:,} values")
    if isinstance(value, dict):
        return {str(key): _plain(item, depth + 1, counter) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item, depth + 1, counter) for item in value]
    return value if isinstance(value, str | int | float | None) else str(value)
