"""The reference page of every key, as Markdown, made from the schema."""

import json
from collections.abc import Iterator
from typing import Any

Schema = dict[str, Any]
INTRODUCTION = """# Every key

`junoopt schema --markdown` writes this page from the schema that checks study files.
[The study file](study-file.md) says how the keys work together. A default of `null` leaves the key
unset.
"""
WORDS = {"string": "text", "integer": "whole number", "boolean": "`true`, `false`"}
CHOOSING_KEYS = {"data": "source", "model": "kind"}


def reference_page(schema: Schema) -> str:
    return "\n".join([INTRODUCTION, *_Page(schema["$defs"]).sections("", [schema])])


class _Page:
    def __init__(self, definitions: dict[str, Schema]) -> None:
        self._definitions = definitions
        self._listed: set[str] = set()

    def sections(self, path: str, variants: list[Schema]) -> Iterator[str]:
        """A key stands once, under the variants that have it alike."""
        chooser = CHOOSING_KEYS.get(path)
        names = [each["properties"][chooser]["const"] if chooser else "" for each in variants]
        owners: dict[str, dict[str, None]] = {}
        for name, variant in zip(names, variants, strict=True):
            for key, field in variant["properties"].items():
                if key != chooser:
                    owners.setdefault(self._row(key, field), {})[name] = None
        for group in sorted(dict.fromkeys(map(tuple, owners.values())), key=len, reverse=True):
            title = f"`{path}`" if path else "The top level"
            title += f", with `{chooser}` {', '.join(group)}" if chooser else ""
            rows = [row for row, own in owners.items() if tuple(own) == group]
            header = ["| Key | Values | Default | Meaning |", "|---|---|---|---|"]
            yield "\n".join([f"## {title}\n", *header, *rows, ""])
        for variant in variants:
            for key, field in variant["properties"].items():
                found = self._mappings(field, f"{path}.{key}".lstrip("."))
                if new := {name: place for place, name in found if name not in self._listed}:
                    self._listed.update(new)
                    nested = [self._definitions[name] for name in new]
                    yield from self.sections(next(iter(new.values())), nested)

    def _mappings(self, field: Schema, path: str) -> Iterator[tuple[str, str]]:
        """The definitions with keys of their own that a field may hold, each with its path."""
        if "$ref" in field:
            name = field["$ref"].rpartition("/")[2]
            if "properties" in self._definitions[name]:
                yield path, name
        for option in [*_options(field), field.get("items", {})]:
            yield from self._mappings(option, path) if option else ()
        for value in (
            field.get("additionalProperties"),
            *field.get("patternProperties", {}).values(),
        ):
            if isinstance(value, dict):
                yield from self._mappings(value, f"{path}.NAME")

    def _row(self, key: str, field: Schema) -> str:
        default = field.get("default", "")
        cells = (
            f"`{key}`",
            ", ".join(dict.fromkeys(self._values(field))),
            f"`{json.dumps(default).replace(chr(34), '')}`" if default != "" else "",
            " ".join(field.get("description", "").split()),
        )
        return f"| {' | '.join(cell.replace('|', '&#124;') for cell in cells)} |"

    def _values(self, field: Schema) -> Iterator[str]:
        if "$ref" in field:
            field = self._definitions[field["$ref"].rpartition("/")[2]]
        for option in _options(field):
            yield from self._values(option)
        if "enum" in field or "const" in field:
            yield from (f"`{value}`" for value in field.get("enum", [field.get("const")]))
        elif (kind := field.get("type", "null")) != "null":
            yield (WORDS | {"array": "list", "object": "mapping"}).get(kind) or kind


def _options(field: Schema) -> list[Schema]:
    return [*field.get("anyOf", []), *field.get("oneOf", [])]
