"""The objects of a JSON Lines file, or of a JSON array."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from metacomp.core.errors import MetacompError
from metacomp.datamodules.formats.text import JSON_SUFFIXES, numbered, plain_suffix

Record = dict[str, Any]

JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')


def is_json(path: Path, lines: Sequence[str]) -> bool:
    return plain_suffix(path) in JSON_SUFFIXES or bool(JSON_START.match(_opening(lines)))


def json_records(path: Path, lines: Sequence[str], text_key: str | None = None) -> Iterator[tuple[str, Record]]:
    """Each object, with its place for messages. Numbers stay as they are written.

    With `text_key`, a bare text stands for an object that has it under that key.
    """
    if next((line.strip() for line in lines if line.strip()), "") == "{":
        raise MetacompError(f"{path} is one JSON object. Save its list of examples alone, or one object on each line.")
    for origin, value in _array_items(path, lines) if _opening(lines).startswith("[") else _lines(path, lines):
        if text_key and isinstance(value, str):
            value = {text_key: value}
        if not isinstance(value, dict):
            raise MetacompError(f"{origin}: not a JSON object. Write one object for each example.")
        yield origin, value


def flattened(record: Record) -> Record:
    """Beside the record's own keys, each nested key under its dotted name, such as `translation.en`."""
    flat = dict(record)
    waiting = list(record.items())
    while waiting:
        name, value = waiting.pop(0)
        if isinstance(value, dict):
            nested = {f"{name}.{key}": inner for key, inner in value.items()}
            waiting += nested.items()
            flat |= {key: inner for key, inner in nested.items() if key not in flat}
    return flat


def _opening(lines: Sequence[str]) -> str:
    return "".join(line[:200] for line in lines[:100]).lstrip()


def _lines(path: Path, lines: Sequence[str]) -> Iterator[tuple[str, Any]]:
    for origin, line in numbered(path, lines):
        yield origin, _parse(line, origin)


def _array_items(path: Path, lines: Sequence[str]) -> Iterator[tuple[str, Any]]:
    for number, item in enumerate(_parse("\n".join(lines), str(path)), 1):
        yield f"{path}, item {number}", item


def _parse(text: str, origin: str) -> Any:
    try:
        return json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError) as error:
        raise MetacompError(
            f"{origin}: not valid JSON ({error}). Write one object on each line, or one array of objects."
        ) from error
